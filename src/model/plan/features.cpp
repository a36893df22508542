#include "model/plan/features.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace muster {
namespace {

struct Feature {
  std::string_view name;
  bool (*is_used_by)(const Plan&);
};

bool names_a_script(const Scripts& scripts) { return !scripts.setup.empty() || !scripts.cleanup.empty(); }

/// Names travel and are stored, so they never change.
constexpr std::array feature_table{
    Feature{"load", [](const Plan& plan) { return plan.load != nullptr; }},
    Feature{"scripts",
            [](const Plan& plan) { return names_a_script(plan.agent_scripts) || names_a_script(plan.run_scripts); }},
    Feature{"required_tests", [](const Plan& plan) { return !plan.required_tests.empty(); }},
    Feature{"experiments",
            [](const Plan& plan) {
              return plan.experiment ||
                     std::ranges::any_of(plan.only, [](const NamedTest& test) { return test.track > 0; });
            }},
    Feature{"target_platform",
            [](const Plan& plan) {
              return std::ranges::any_of(plan.suites,
                                         [](const Suite& suite) { return suite.options.contains("target_platform"); });
            }},
    Feature{"secrets", [](const Plan& plan) { return !plan.secrets.empty(); }},
    Feature{"reuse", [](const Plan& plan) { return plan.reuse != Reuse::off; }},
    Feature{"named_cases",
            [](const Plan& plan) {
              return std::ranges::any_of(plan.only, [](const NamedTest& test) { return !test.cases.empty(); });
            }},
};

constexpr std::string_view missing_features = "missing_features";

std::string requirement_for(std::string_view feature) { return fmt::format("{}!={}", missing_features, feature); }

}  // namespace

Strings own_features() {
  Strings names;
  for (const Feature& feature : feature_table) names.emplace_back(feature.name);
  return names;
}

void check_features(const Plan& plan, std::string_view where) {
  for (const std::string& name : plan.features) {
    if (std::ranges::count(feature_table, name, &Feature::name) > 0) continue;
    throw InputError(fmt::format("the run needs the feature \"{}\", which Muster on {} lacks", name, where),
                     fmt::format("upgrade Muster on {}", where));
  }
}

Strings features_needed(const Plan& plan) {
  Strings names = plan.features;
  for (const Feature& feature : feature_table) {
    if (feature.is_used_by(plan) && std::ranges::count(names, feature.name) == 0) names.emplace_back(feature.name);
  }
  return names;
}

void mark_missing_features(Attributes& attributes, const Strings& agent_features) {
  for (const Feature& feature : feature_table) {
    if (std::ranges::count(agent_features, feature.name) == 0)
      attributes[std::string(missing_features)].emplace_back(feature.name);
  }
}

Strings with_features(Strings requirements, const Plan& plan) {
  for (const std::string& feature : features_needed(plan)) requirements.push_back(requirement_for(feature));
  return requirements;
}

Strings without_features(Strings requirements) {
  std::erase_if(requirements, [](const std::string& requirement) { return !feature_in(requirement).empty(); });
  return requirements;
}

std::string feature_in(const std::string& requirement) {
  const std::string prefix = requirement_for("");
  return requirement.starts_with(prefix) ? requirement.substr(prefix.size()) : "";
}

}  // namespace muster
