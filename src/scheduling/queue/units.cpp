#include "scheduling/queue/units.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>
#include "model/native_order.h"

namespace muster {

UnitId Units::add_unit(Unit unit) {
  units_.push_back(std::move(unit));
  return static_cast<UnitId>(units_.size() - 1);
}

void Units::add_discovery(SourceId source, const Strings& requirements) {
  put_back(
      add_unit({.lane = backlog_.lane_for(
                    {.source = source, .requirement_class = backlog_.class_for(requirements), .discovery = true})}));
}

void Units::add_unlisted_run(LaneTerms terms, const Constraints& needs) {
  terms.unlisted = true;
  terms.slots = needs.slots;
  terms.locks = needs.locks;
  put_back(add_unit({.lane = backlog_.lane_for(terms)}));
}

TestId Units::add_unlisted_test(LaneId lane, TestCase test) {
  LaneTerms terms = backlog_.terms(lane);
  terms.discovery = false;
  terms.unlisted = false;
  const UnitId unit = add_unit({.tests = {ledger_.size()}, .lane = backlog_.lane_for(terms)});
  return ledger_.add({.test = std::move(test), .source = terms.source, .unit = unit});
}

void Units::add_tests(LaneTerms terms, const Strings& requirements, std::vector<SelectedTest> tests,
                      const std::vector<PinId>& slices) {
  const auto first_unit = static_cast<UnitId>(units_.size());
  std::unordered_map<std::string, GroupId> groups;
  std::unordered_map<std::string, UnitId> bonded;
  std::unordered_map<std::uint32_t, TestId> by_position;
  std::unordered_map<UnitId, Constraints> constrained;
  std::vector<std::optional<std::uint32_t>> slice_of;
  const bool any_order = std::ranges::any_of(tests, [](const SelectedTest& selected) {
    const auto& constraints = selected.test.constraints;
    return constraints && !(constraints->after.empty() && constraints->needs.empty());
  });

  for (SelectedTest& selected : tests) {
    const GroupId group = groups.try_emplace(selected.test.group, groups.size()).first->second;
    const TestId id = ledger_.add({.test = std::move(selected.test),
                                   .source = terms.source,
                                   .group = group,
                                   .expected_s = selected.expected_s,
                                   .quarantined = selected.quarantined,
                                   .failed_last = selected.failed_last});
    const TestCase& test = ledger_[id].test;
    if (test.constraints && !test.constraints->skip_reason.empty()) {
      ledger_.settle_as(id, Outcome::skipped, test.constraints->skip_reason);
      continue;
    }
    if (selected.expected_s) backlog_.pace(terms.source).add_test(group, *selected.expected_s, selected.setup_s);
    if (any_order) by_position.emplace(selected.position, id);

    auto unit = static_cast<UnitId>(units_.size());
    if (!test.together.empty()) unit = bonded.try_emplace(test.together, unit).first->second;
    if (unit == units_.size()) {
      add_unit({});
      slice_of.push_back(selected.slice);
    }
    if (!units_[unit].tests.empty()) bonded_predecessors_.emplace(id, units_[unit].tests.back());
    units_[unit].tests.push_back(id);
    ledger_[id].unit = unit;
    if (test.constraints) tighten(constrained[unit], *test.constraints);
  }

  terms.requirement_class = backlog_.class_for(requirements);
  const LaneId plain = backlog_.lane_for(terms);
  std::unordered_map<std::string, PinId> fixtures;
  for (UnitId unit = first_unit; unit < units_.size(); ++unit) {
    const auto needs = constrained.find(unit);
    const std::optional<std::uint32_t>& slice = slice_of[unit - first_unit];
    LaneTerms own = terms;
    if (slice && !slices.empty()) own.pin = slices[*slice];
    if (needs != constrained.end()) {
      Constraints& constraints = needs->second;
      tighten(constraints, {.require = requirements});
      std::ranges::sort(constraints.locks);
      own.requirement_class = backlog_.class_for(constraints.require);
      own.slots = constraints.slots;
      own.alone = constraints.alone;
      own.locks = constraints.locks;
      if (!constraints.colocate.empty()) {
        if (!fixtures.contains(constraints.colocate)) fixtures[constraints.colocate] = backlog_.pin_for_fixture();
        own.pin = fixtures[constraints.colocate];
      }
    }
    units_[unit].lane = own == terms ? plain : backlog_.lane_for(own);
    if (any_order) link(unit, by_position);
  }
  if (terms.repetition > 0 && any_order) follow_last_repetition(terms.source, first_unit);
  queue_from(first_unit);
}

/// Tests that share a fixture share its files too, so one repetition of them ends before the next begins.
void Units::follow_last_repetition(SourceId source, UnitId first_unit) {
  std::map<std::string, std::vector<TestId>> last_tests;
  for (UnitId unit = first_unit; unit < units_.size(); ++unit) {
    const TestId test = units_[unit].tests.front();
    const auto& constraints = ledger_[test].test.constraints;
    if (!constraints || constraints->colocate.empty()) continue;
    if (!units_[unit].awaited) last_tests[constraints->colocate].push_back(units_[unit].tests.back());
    if (units_[unit].waiting_for > 0) continue;
    for (const TestId earlier : ends_of_repetition_[source][constraints->colocate])
      prerequisites_[test].push_back({earlier, false});
    await_prerequisites(unit);
  }
  ends_of_repetition_[source] = std::move(last_tests);
}

void Units::queue_from(UnitId first_unit) {
  for (UnitId unit = first_unit; unit < units_.size(); ++unit) {
    if (units_[unit].waiting_for > 0) {
      ++held_;
    } else if (!paused_) {
      backlog_.add(units_[unit].lane, item_for(unit));
    }
  }
  backlog_.arrange();
}

void Units::link(UnitId id, const std::unordered_map<std::uint32_t, TestId>& by_position) {
  const auto add = [&](TestId test, const std::vector<std::uint32_t>& positions, bool needs_success) {
    for (const std::uint32_t position : positions) {
      if (by_position.contains(position)) prerequisites_[test].push_back({by_position.at(position), needs_success});
    }
  };
  for (const TestId test : units_[id].tests) {
    if (const auto& constraints = ledger_[test].test.constraints) {
      add(test, constraints->after, false);
      add(test, constraints->needs, true);
    }
  }
  await_prerequisites(id);
}

void Units::await_prerequisites(UnitId id) {
  for (const TestId test : units_[id].tests) {
    if (!prerequisites_.contains(test)) continue;
    for (const Prerequisite& prerequisite : prerequisites_.at(test)) {
      const Ledger::Entry& earlier = ledger_[prerequisite.test];
      if (earlier.settled || earlier.unit == id) continue;
      dependents_[prerequisite.test].push_back({id, prerequisite.needs_success});
      units_[earlier.unit].awaited = true;
      ++units_[id].waiting_for;
    }
  }
}

WorkItem Units::item_for(UnitId id) const {
  const Unit& unit = units_[id];
  WorkItem item{.unit = id, .tests = static_cast<std::uint32_t>(unit.tests.size()), .urgent = unit.awaited};
  for (const TestId test : unit.tests) {
    const Ledger::Entry& entry = ledger_[test];
    item.group = entry.group;
    if (backlog_.pace(entry.source).keeps_order) item.file = std::hash<std::string_view>()(file_of(entry.test));
    item.urgent |= entry.failed_last;
    if (entry.expected_s) {
      item.known_s += std::max(*entry.expected_s, static_cast<float>(Pace::shortest_test_s));
    } else {
      ++item.unknown;
    }
  }
  return item;
}

LaneTerms Units::terms_for_rerun(TestId test) const {
  const Ledger::Entry& entry = ledger_[test];
  LaneTerms terms = backlog_.terms(units_[entry.unit].lane);
  terms.attempt = entry.attempts + 1U;
  terms.avoid.reset();
  terms.suspect.reset();
  if (!entry.test.constraints || entry.test.constraints->colocate.empty()) terms.pin.reset();
  return terms;
}

void Units::run_again(const std::vector<TestId>& tests) {
  ledger_.reopen(tests);
  const auto first_unit = static_cast<UnitId>(units_.size());
  std::map<UnitId, UnitId> successors;
  for (const TestId test : tests) {
    const LaneTerms terms = terms_for_rerun(test);
    if (terms.pin) {
      ledger_.settle(test, "its process was lost before its tear-down, and its fixture has since gone");
      continue;
    }
    const auto [successor, is_new] = successors.try_emplace(ledger_[test].unit, units_.size());
    if (is_new) add_unit({.lane = backlog_.lane_for(terms)});
    ledger_[test].unit = successor->second;
    units_[successor->second].tests.push_back(test);
  }
  for (UnitId unit = first_unit; unit < units_.size(); ++unit) await_prerequisites(unit);
  queue_from(first_unit);
}

void Units::add_retry(TestId test, AgentId failed_on) {
  Ledger::Entry& entry = ledger_[test];
  LaneTerms terms = terms_for_rerun(test);
  terms.avoid = failed_on;
  entry.expected_s = std::max(entry.expected_s.value_or(0), entry.duration_s);
  entry.unit = add_unit({.tests = {test}, .lane = backlog_.lane_for(terms)});
  put_back(entry.unit);
}

void Units::put_back(UnitId unit) {
  if (!paused_) backlog_.put_back(units_[unit].lane, item_for(unit));
}

std::vector<TestId> Units::bonded_before(TestId test) const {
  std::vector<TestId> earlier;
  for (auto link = bonded_predecessors_.find(test); link != bonded_predecessors_.end();
       link = bonded_predecessors_.find(link->second))
    earlier.push_back(link->second);
  std::ranges::reverse(earlier);
  return earlier;
}

void Units::run_again_with_predecessors(TestId test) {
  ledger_.reopen({test});
  const UnitId unit = add_unit({.tests = {test}, .lane = backlog_.lane_for(terms_for_rerun(test))});
  ledger_[test].unit = unit;
  rewind(unit);
  put_back(unit);
}

void Units::rewind(UnitId unit) {
  auto& tests = units_[unit].tests;
  if (tests.empty() || backlog_.terms(units_[unit].lane).avoid) return;
  // A fixture's tests cannot leave their agent.
  const auto& constraints = ledger_[tests.front()].test.constraints;
  if (constraints && !constraints->colocate.empty()) return;
  std::vector<TestId> earlier = bonded_before(tests.front());
  std::erase_if(earlier, [&](TestId test) {
    const Ledger::Entry& entry = ledger_[test];
    if (entry.settled) return is_failure(entry.outcome) || entry.outcome == Outcome::not_run;
    // An earlier controller may have rewound the unit already.
    return !paused_ || entry.attempts > 0 || entry.lease != 0;
  });
  tests.insert(tests.begin(), earlier.begin(), earlier.end());
  for (const TestId test : earlier) ledger_[test].unit = unit;
  std::erase_if(earlier, [&](TestId test) { return !ledger_[test].settled; });
  if (!earlier.empty()) ledger_.reopen(std::move(earlier));
}

bool Units::is_ready_to_resume(UnitId id) {
  auto& tests = units_[id].tests;
  const auto has_left = [&](TestId test) { return ledger_[test].settled || ledger_[test].unit != id; };
  tests.erase(std::ranges::remove_if(tests, has_left).begin(), tests.end());
  const bool leased = std::ranges::any_of(tests, [&](TestId test) { return ledger_[test].lease != 0; });
  return !tests.empty() && !leased && units_[id].waiting_for == 0;
}

void Units::unpause(bool goes_on) {
  for (UnitId id = 0; goes_on && id < units_.size(); ++id) {
    if (is_ready_to_resume(id)) rewind(id);
  }
  paused_ = false;
  for (UnitId id = 0; id < units_.size(); ++id) {
    if (is_ready_to_resume(id)) backlog_.add(units_[id].lane, item_for(id));
  }
  backlog_.arrange();
}

std::vector<UnitId> Units::detach(const std::vector<TestId>& tests) {
  std::vector<UnitId> detached;
  std::optional<UnitId> origin;
  for (const TestId test : tests) {
    UnitId& unit = ledger_[test].unit;
    auto& siblings = units_[unit].tests;
    siblings.erase(std::ranges::find(siblings, test));
    if (std::exchange(origin, unit) != unit) detached.push_back(add_unit({.lane = units_[unit].lane}));
    unit = detached.back();
    units_[unit].tests.push_back(test);
  }
  return detached;
}

void Units::make_suspect(UnitId unit) {
  if (std::exchange(units_[unit].suspect, true)) return;
  LaneTerms terms = backlog_.terms(units_[unit].lane);
  terms.suspect = unit;
  units_[unit].lane = backlog_.lane_for(terms);
}

void Units::settle(TestId test, const std::string& reason) {
  ledger_.settle(test, reason);
  release_dependents(test);
}

void Units::settle_as(TestId test, Outcome outcome, const std::string& reason) {
  ledger_.settle_as(test, outcome, reason);
  release_dependents(test);
}

void Units::release_dependents(TestId settled) {
  if (dependents_.empty()) return;
  for (std::vector<TestId> pending{settled}; !pending.empty();) {
    const Ledger::Entry& earlier = ledger_[pending.back()];
    const auto waiting = dependents_.extract(pending.back());
    pending.pop_back();
    if (!waiting) continue;
    const bool succeeded = !is_failure(earlier.outcome) && earlier.outcome != Outcome::not_run;
    // What is put back last is taken first.
    for (const Dependent& dependent : waiting.mapped() | std::views::reverse) {
      Unit& unit = units_[dependent.unit];
      if (dependent.needs_success && !succeeded) {
        for (const TestId test : std::exchange(unit.tests, {})) {
          if (ledger_[test].settled) continue;
          ledger_.settle(test, fmt::format("it needs {}, which did not pass", earlier.test.name));
          pending.push_back(test);
        }
      }
      if (--unit.waiting_for > 0) continue;
      --held_;
      if (!unit.tests.empty()) put_back(dependent.unit);
    }
  }
}

}  // namespace muster
