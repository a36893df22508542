#include "scheduling/run/submission.h"

#include <utility>

namespace muster {

void replicate(Plan& plan, const Fleet& fleet) {
  if (!std::exchange(plan.every_agent, false)) return;
  for (Suite& suite : plan.suites) {
    for (const Configuration& configuration : std::exchange(suite.configurations, {})) {
      const std::size_t before = suite.configurations.size();
      for (const AgentState& member : fleet) {
        const Attributes& attributes = member.profile.attributes;
        if (!member.takes_work() || !meets_all(attributes, suite.require) ||
            !meets_all(attributes, configuration.require))
          continue;
        Configuration& there = suite.configurations.emplace_back(configuration);
        there.values["agent"] = member.profile.name;
        there.require.push_back("name=" + member.profile.name);
      }
      // With no agent it stays, so that the run reports what is missing.
      if (suite.configurations.size() == before) suite.configurations.push_back(configuration);
    }
  }
}

}  // namespace muster
