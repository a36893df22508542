#include "runners/dotnet/metadata/type_index.h"

#include <algorithm>
#include <array>

namespace muster::dotnet {
namespace {

constexpr std::size_t deepest_inheritance = 100;

bool belongs_to_a_framework(const std::string& library) {
  constexpr std::array prefixes{"System.",
                                "Microsoft.Testing.",
                                "Microsoft.TestPlatform.",
                                "Microsoft.VisualStudio.TestPlatform.",
                                "MSTest.TestFramework",
                                "MSTest.TestAdapter",
                                "nunit.framework",
                                "NUnit3.TestAdapter",
                                "xunit.core",
                                "xunit.assert",
                                "xunit.v3.",
                                "TUnit.Core",
                                "TUnit.Engine",
                                "TUnit.Assertions"};
  return library == "TUnit" ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return library.starts_with(prefix); });
}

}  // namespace

std::vector<TypeIndex::Ancestor> TypeIndex::lineage(TypeName name) {
  std::vector<Ancestor> ancestors;
  while (!name.name.empty() && ancestors.size() < deepest_inheritance) {
    const Assembly* home = name.assembly.empty() ? &module_.assembly : library(name.assembly);
    const Type* type = home != nullptr && home->types.contains(name.name) ? &home->types.at(name.name) : nullptr;
    ancestors.push_back({name, type});
    if (type == nullptr) break;
    name = {type->base.name, type->base.assembly.empty() ? name.assembly : type->base.assembly};
  }
  return ancestors;
}

const Assembly* TypeIndex::library(const std::string& name) {
  const auto [entry, is_new] = libraries_.try_emplace(name);
  std::optional<Assembly>& assembly = entry->second;
  if (is_new && !belongs_to_a_framework(name)) {
    if (const fs::path file = module_.folder() / (name + ".dll"); fs::exists(file)) assembly = read_assembly(file);
  }
  return assembly ? &*assembly : nullptr;
}

}  // namespace muster::dotnet
