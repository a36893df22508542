#include "model/load/plan.h"

#include "base/error.h"
#include "model/plan/attributes.h"

namespace muster::load {

void validate(const LoadPlan& plan) {
  std::uint64_t users = 0;
  for (const Scenario& scenario : plan.scenarios) {
    users += scenario.users;
    if (scenario.search && (plan.scenarios.size() > 1 || scenario.rate <= 0 || scenario.search->from <= 0 ||
                            scenario.search->trial_s <= 0 || scenario.search->within_percent <= 0)) {
      throw InputError("a search needs a range of rates, and must be the only scenario");
    }
    if (scenario.users == 0 || scenario.tests.empty() || scenario.pool_size == 0) {
      throw InputError("the scenario " + scenario.name + " has no users, tests or connections");
    }
  }
  if (users == 0 || users > most_users) throw InputError("a load run has from 1 to 1,000,000 users");
  for (const std::string& requirement : plan.require) static_cast<void>(Requirement(requirement));
}

}  // namespace muster::load
