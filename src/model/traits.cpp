#include "model/traits.h"

#include <algorithm>

namespace muster {

std::vector<Property> traits_of(const TestCase& test) {
  std::vector<Property> traits;
  for (const Property& property : test.properties) {
    const std::string& name = property.name;
    const bool may_repeat = name == "TestCategory" || name == "WorkItem";
    const bool has_one_value = name == "Owner" || name == "Priority" || name == "FullyQualifiedName" ||
                               name == "DisplayName" || name == storage_trait || name == project_trait;
    const auto is_same = [&](const Property& kept) {
      return kept.name == name && (has_one_value || kept.value == property.value);
    };
    if ((may_repeat || has_one_value) && std::ranges::none_of(traits, is_same)) traits.push_back(property);
  }
  return traits;
}

std::string trait_named(const std::vector<Property>& traits, std::string_view name, const std::string& otherwise) {
  const auto found = std::ranges::find(traits, name, &Property::name);
  return found != traits.end() ? found->value : otherwise;
}

StringMap shown_configuration(StringMap of_source, const std::vector<Property>& traits) {
  if (std::string project = trait_named(traits, project_trait); !project.empty())
    of_source.emplace(project_key, std::move(project));
  return of_source;
}

}  // namespace muster
