#include "scheduling/select/selection.h"

#include <algorithm>
#include <map>
#include <string_view>

#include "model/native_order.h"
#include "model/traits.h"
#include "scheduling/select/named_tests.h"
#include "scheduling/select/replay.h"

namespace muster {
namespace {

/// Whether it needs another machine, other company or another turn than the rest of its source.
bool is_placed_apart(const TestCase& test) {
  const Constraints* needs = test.constraints.get();
  return needs != nullptr && (!needs->require.empty() || !needs->locks.empty() || !needs->colocate.empty() ||
                              !needs->after.empty() || !needs->needs.empty());
}

/// Adds the tests to which the chosen ones have such `links`, and so on from those.
void pull_in(std::vector<std::uint32_t>& chosen, const std::vector<TestCase>& found,
             std::vector<std::uint32_t> Constraints::* links) {
  std::vector<bool> is_chosen(found.size());
  for (const std::uint32_t position : chosen) is_chosen[position] = true;
  for (std::size_t next = 0; next < chosen.size(); ++next) {
    const TestCase& test = found[chosen[next]];
    if (!test.constraints) continue;
    for (const std::uint32_t other : *test.constraints.*links) {
      if (other >= found.size() || is_chosen[other]) continue;
      is_chosen[other] = true;
      chosen.push_back(other);
    }
  }
}

/// Without them a test that builds on them would fail again, or skip and so seem mended.
void add_predecessors(std::vector<std::uint32_t>& chosen, const std::vector<TestCase>& found) {
  std::map<std::string_view, std::uint32_t> last_of_chain;
  for (const std::uint32_t position : chosen) {
    if (is_in_chain(found[position])) last_of_chain[found[position].together] = position;
  }
  if (last_of_chain.empty()) return;
  const std::set<std::uint32_t> named(chosen.begin(), chosen.end());
  for (std::uint32_t position = 0; position < found.size(); ++position) {
    const auto last = last_of_chain.find(found[position].together);
    if (last != last_of_chain.end() && position < last->second && !named.contains(position)) chosen.push_back(position);
  }
}

/// Tests that must share an agent need one that suits them all.
void share_requirements(std::vector<SelectedTest>& tests) {
  std::map<std::string, std::set<std::string>> shared;
  for (const SelectedTest& selected : tests) {
    const auto& constraints = selected.test.constraints;
    if (!constraints || constraints->colocate.empty() || constraints->require.empty()) continue;
    shared[constraints->colocate].insert(constraints->require.begin(), constraints->require.end());
  }
  for (SelectedTest& selected : tests) {
    const auto found = selected.test.constraints ? shared.find(selected.test.constraints->colocate) : shared.end();
    if (found != shared.end())
      own_constraints(selected.test).require.assign(found->second.begin(), found->second.end());
  }
}

}  // namespace

Constraints& own_constraints(TestCase& test) {
  test.constraints = std::make_shared<Constraints>(test.constraints ? *test.constraints : Constraints{});
  return *test.constraints;
}

void tighten(Constraints& constraints, const Constraints& extra) {
  constraints.slots = std::max(constraints.slots, extra.slots);
  constraints.alone |= extra.alone;
  constraints.is_never_reused |= extra.is_never_reused;
  for (const std::string& requirement : extra.require) {
    if (std::ranges::count(constraints.require, requirement) == 0) constraints.require.push_back(requirement);
  }
  for (const Lock& lock : extra.locks) {
    const auto same = std::ranges::find_if(
        constraints.locks, [&](const Lock& held) { return held.name == lock.name && held.scope == lock.scope; });
    if (same == constraints.locks.end()) {
      constraints.locks.push_back(lock);
    } else {
      same->amount = std::max(same->amount, lock.amount);
    }
  }
  if (constraints.colocate.empty()) constraints.colocate = extra.colocate;
}

Selector::Selector(const Plan& plan) : plan_(plan), filter_(plan.filter), cases_(plan) {
  for (const Rule& rule : plan.rules) rule_filters_.emplace_back(rule.filter);
}

std::vector<std::uint32_t> Selector::choose(const Suite& suite, const StringMap& configuration,
                                            const std::vector<TestCase>& found) const {
  const NamedTests named(plan_, suite, configuration);
  const bool filtered = plan_.only.empty() || named.has_whole_source();
  std::vector<std::uint32_t> chosen;
  for (std::uint32_t position = 0; position < found.size(); ++position) {
    const TestCase& test = found[position];
    if (filtered ? filter_.may_match_cases(test, suite.name) : named.find(test) != nullptr) chosen.push_back(position);
  }
  if (plan_.replay && !filtered) {
    std::ranges::stable_sort(chosen, {}, [&](std::uint32_t position) { return named.find(found[position]); });
  }
  if (!plan_.replay && !filtered) {
    add_predecessors(chosen, found);
    pull_in(chosen, found, &Constraints::after);
  }
  pull_in(chosen, found, &Constraints::pulls_in);
  if (!plan_.replay) std::ranges::sort(chosen);
  return chosen;
}

Strings Selector::missing(const Suite& suite, const StringMap& configuration,
                          const std::vector<TestCase>& found) const {
  return NamedTests(plan_, suite, configuration).missing_from(found);
}

void Selector::apply_rules(const Suite& suite, SelectedTest& selected) const {
  for (std::size_t index = 0; index < rule_filters_.size(); ++index) {
    if (!rule_filters_[index].matches(selected.test, suite.name)) continue;
    const Rule& rule = plan_.rules[index];
    selected.quarantined |= rule.quarantine;
    Constraints& constraints = own_constraints(selected.test);
    tighten(constraints, rule.constraints);
    if (rule.constraints.timeout_s > 0) constraints.timeout_s = rule.constraints.timeout_s;
  }
}

std::vector<SelectedTest> Selector::select(const Suite& suite, const StringMap& configuration,
                                           std::vector<TestCase> found) {
  const std::vector<std::uint32_t> chosen = choose(suite, configuration, found);
  std::vector<SelectedTest> tests;
  tests.reserve(chosen.size());
  for (const std::uint32_t position : chosen) {
    SelectedTest& selected = tests.emplace_back(SelectedTest{std::move(found[position]), position});
    apply_rules(suite, selected);
    TestCase& test = selected.test;
    selected.traits = traits_of(test);
    if (test.case_separator.empty() || !cases_.has_conditions()) test.properties = {};
    const bool colocated = test.constraints && !test.constraints->colocate.empty();
    const bool shares_a_process = suite.isolation == Isolation::native || suite.isolation == Isolation::source;
    const bool whole =
        plan_.slicing.mode == Slicing::assembly && shares_a_process && suite.tests.empty() && !is_placed_apart(test);
    if (whole && suite.order.empty()) test.together = "whole source";
    if (test.together.empty() && suite.isolation == Isolation::group && !colocated) test.together = test.group;
  }
  if (plan_.replay) constrain_to_replay(plan_, suite, configuration, tests);
  share_requirements(tests);
  return tests;
}

}  // namespace muster
