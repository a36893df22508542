#include "model/plan/one_test.h"

#include <fmt/core.h>

#include "model/plan/filter.h"

namespace muster {

Rule project_quarantine(std::string_view source, std::string_view name) {
  const std::string value = Filter::escape(percent_encode(fmt::format("{}\n{}", source, name)));
  return {.filter = fmt::format("{}={}", one_test_property, value), .quarantine = true};
}

bool is_project_quarantine(const Rule& rule) {
  return rule.quarantine && rule.filter.starts_with(std::string(one_test_property) + "=");
}

bool names_one_test(std::string_view value, std::string_view source, std::string_view name,
                    std::string_view case_suffix) {
  for (const std::string_view part : {source, std::string_view("\n"), name}) {
    if (!value.starts_with(part)) return false;
    value.remove_prefix(part.size());
  }
  return value.empty() || value == case_suffix;
}

}  // namespace muster
