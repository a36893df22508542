#include "reuse/running/unit.h"

#include <fmt/format.h>

#include "base/disjoint_names.h"
#include "reuse/running/habits.h"
#include "scheduling/select/selection.h"

namespace muster::reuse {

std::vector<Unit> selected_units(const Plan& plan, const Suite& suite, const StringMap& configuration,
                                 std::vector<TestCase> listing) {
  std::vector<SelectedTest> selected = Selector(plan).select(suite, configuration, std::move(listing));
  std::erase_if(selected, [](const SelectedTest& one) {
    return one.test.constraints && !one.test.constraints->skip_reason.empty();
  });

  std::map<std::uint32_t, std::string> batch_of;
  for (const SelectedTest& one : selected)
    batch_of[one.position] =
        one.test.together.empty() ? fmt::format("test {}", one.position) : "with " + one.test.together;
  // A reused test makes nothing, so it runs whenever one that may need it does.
  DisjointNames ties;
  for (const SelectedTest& one : selected) {
    const Constraints* needs = one.test.constraints.get();
    if (needs == nullptr) continue;
    if (!needs->colocate.empty()) ties.join(batch_of[one.position], "beside " + needs->colocate);
    for (const auto* others : {&needs->after, &needs->needs, &needs->pulls_in}) {
      for (const std::uint32_t other : *others) {
        if (batch_of.contains(other)) ties.join(batch_of[one.position], batch_of[other]);
      }
    }
  }

  std::vector<Unit> units;
  std::map<std::string, std::size_t> indexes;
  for (SelectedTest& one : selected) {
    const std::size_t index = indexes.try_emplace(ties.root(batch_of[one.position]), units.size()).first->second;
    Unit& unit = index < units.size() ? units[index] : units.emplace_back();
    unit.positions.push_back(one.position);
    unit.has_several_processes |= batch_of[one.position] != batch_of[unit.positions.front()];
    unit.is_never_reused |= one.test.constraints && one.test.constraints->is_never_reused;
    unit.tests.push_back(std::move(one.test));
  }
  return units;
}

std::string identity_of(const Suite& suite, const TestCase& test) {
  return test.name + '\0' + definition_of(suite, test);
}

}  // namespace muster::reuse
