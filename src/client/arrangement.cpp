#include "client/arrangement.h"

#include <algorithm>
#include <functional>
#include <set>

#include "reports/rerun.h"

namespace muster::client {
namespace {

struct Turn {
  const TestView* test = nullptr;
  const Attempt* attempt = nullptr;
};

Seconds end_of(const Attempt& attempt) { return attempt.started_at + attempt.duration_s; }

/// The first suitable attempt of each other test on the agent of `own`, in the order of their starts.
std::vector<Turn> turns_on_agent(const RunView& view, const TestView& test, const Attempt& own,
                                 const std::function<bool(const Turn&)>& is_suitable) {
  std::vector<Turn> turns;
  std::set<std::pair<std::size_t, std::string_view>> seen{{test.source, test.listed.name}};
  for (const TestView& other : view.tests) {
    for (const AttemptId id : other.attempts) {
      const Turn turn{&other, &view.attempt(id)};
      if (turn.attempt->agent == own.agent && was_executed(turn.attempt->outcome) && is_suitable(turn) &&
          seen.emplace(other.source, other.listed.name).second)
        turns.push_back(turn);
    }
  }
  std::ranges::stable_sort(turns, {}, [](const Turn& turn) { return turn.attempt->started_at; });
  return turns;
}

}  // namespace

bool is_same_test(const NamedTest& one, const NamedTest& other) {
  return one.name == other.name && one.source == other.source && one.configuration == other.configuration;
}

void arrange(Plan& plan, const NamedTest& test, const Arrangement& arrangement) {
  std::vector<NamedTest> tests = arrangement.after;
  tests.push_back(test);
  Seconds earliest_s = 0;
  for (const NamedTest& neighbour : arrangement.beside) earliest_s = std::min(earliest_s, neighbour.delay_s);
  tests.insert(tests.end(), arrangement.beside.begin(), arrangement.beside.end());
  for (NamedTest& each : tests) each.delay_s -= earliest_s;
  narrow(plan, std::move(tests));
  plan.replay = true;
  plan.retry = {};
  plan.fail_fast = false;
  if (arrangement.agent.empty()) return;
  for (Suite& suite : plan.suites) suite.require.push_back("name=" + arrangement.agent);
}

unsigned slots_for(const Arrangement& arrangement) {
  std::set<std::uint32_t> tracks{0};
  for (const NamedTest& neighbour : arrangement.beside) tracks.insert(neighbour.track);
  return static_cast<unsigned>(tracks.size());
}

std::vector<NamedTest> predecessors_of(const RunView& view, const TestView& test) {
  std::vector<NamedTest> tests;
  const std::optional<AttemptId> attempt = view.evidence_id(test);
  if (!attempt) return tests;
  std::set<std::string_view> seen{test.listed.name};
  for (const TestId earlier : view.tests_before(*attempt, view.count_before(*attempt))) {
    if (seen.insert(view.tests[earlier].listed.name).second) tests.push_back(named(view, view.tests[earlier]));
  }
  return tests;
}

std::vector<NamedTest> earlier_on_agent(const RunView& view, const TestView& test) {
  const Attempt own = view.evidence(test);
  const auto came_first = [&](const Turn& turn) {
    return turn.test->source == test.source &&
           (turn.attempt->slot == own.slot ? turn.attempt->started_at : end_of(*turn.attempt)) <= own.started_at;
  };
  std::vector<NamedTest> tests;
  for (const Turn& turn : turns_on_agent(view, test, own, came_first)) tests.push_back(named(view, *turn.test));
  return tests;
}

std::vector<NamedTest> neighbours_of(const RunView& view, const TestView& test) {
  const Attempt own = view.evidence(test);
  const auto overlaps = [&](const Turn& turn) {
    return turn.attempt->slot != own.slot && turn.attempt->started_at <= end_of(own) &&
           own.started_at <= end_of(*turn.attempt);
  };
  std::vector<NamedTest> tests;
  for (const Turn& turn : turns_on_agent(view, test, own, overlaps)) {
    NamedTest& neighbour = tests.emplace_back(named(view, *turn.test));
    neighbour.track = turn.attempt->slot + 1;
    neighbour.delay_s = turn.attempt->started_at - own.started_at;
  }
  return tests;
}

}  // namespace muster::client
