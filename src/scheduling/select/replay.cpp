#include "scheduling/select/replay.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "scheduling/select/named_tests.h"

namespace muster {
namespace {

bool is_colocated(const SelectedTest* selected) {
  return selected->test.constraints && !selected->test.constraints->colocate.empty();
}

bool waits_for_any(const TestCase& test, const std::set<std::uint32_t>& positions) {
  const auto is_among = [&](std::uint32_t position) { return positions.contains(position); };
  return test.constraints && (std::ranges::any_of(test.constraints->after, is_among) ||
                              std::ranges::any_of(test.constraints->needs, is_among));
}

/// Makes each test wait for the one before. One that the suite holds back, such as a fixture's clean-up, is left out,
/// or the tests would wait in a circle.
void chain_in_order(const std::vector<SelectedTest*>& tests) {
  std::set<std::uint32_t> unchained;
  for (const SelectedTest* selected : tests) unchained.insert(selected->position);
  std::set<std::string> bonds;
  const SelectedTest* previous = nullptr;
  for (SelectedTest* selected : tests) {
    const std::string& bond = selected->test.together;
    const bool rejoins_a_unit = bonds.contains(bond) && previous->test.together != bond;
    if (rejoins_a_unit || waits_for_any(selected->test, unchained)) continue;
    if (previous != nullptr) own_constraints(selected->test).after.push_back(previous->position);
    unchained.erase(selected->position);
    if (!bond.empty()) bonds.insert(bond);
    previous = selected;
  }
}

}  // namespace

void constrain_to_replay(const Plan& plan, const Suite& suite, const StringMap& configuration,
                         std::vector<SelectedTest>& tests) {
  const NamedTests named(plan, suite, configuration);
  std::vector<SelectedTest*> first_track;
  for (SelectedTest& selected : tests) {
    const NamedTest* found = named.find(selected.test);
    if (found == nullptr) continue;
    selected.test.delay_s = found->delay_s;
    if (found->track == 0) {
      first_track.push_back(&selected);
      continue;
    }
    // Tests with different locks are never in one batch.
    const std::string track = fmt::format("replay track {}", found->track);
    own_constraints(selected.test).locks.push_back({track, LockScope::run});
    if (!is_colocated(&selected)) selected.test.together = track;
  }
  const bool is_isolated = suite.isolation == Isolation::test || suite.isolation == Isolation::group;
  if (is_isolated || std::ranges::any_of(first_track, is_colocated)) return chain_in_order(first_track);
  for (SelectedTest* selected : first_track) selected->test.together = "replay";
}

}  // namespace muster
