#include "store/tables/run_results.h"

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "model/plan/plan.h"
#include "model/run/case_outcomes.h"
#include "model/traits.h"

namespace muster {
namespace {

constexpr std::size_t longest_message_in_a_row = 1000;

std::string start_of_message(std::string_view message) {
  return valid_utf8(message.substr(0, longest_message_in_a_row));
}

void identify(RunResults::Test& test) {
  stable_test_id(test.source, test.name).copy(test.id_digits.data(), test.id_digits.size());
}

}  // namespace

std::string_view RunResults::Test::message() const {
  if (!reason.empty() || attempts.empty()) return reason;
  const auto failure = std::find_if(attempts.rbegin(), attempts.rend(),
                                    [](const AttemptRow& attempt) { return is_failure(attempt.outcome); });
  return failure != attempts.rend() ? failure->message : attempts.back().message;
}

void RunResults::apply(RunEvent event) {
  std::visit(Overloaded{[&](TestsListed& listed) { add(listed); }, [&](AttemptEnded& ended) { add(ended); },
                        [&](Verdict& verdict) { settle(verdict); }, [&](Phase& phase) { add(phase); },
                        [&](Reopened& reopened) {
                          for (const TestId test : reopened.tests) settle({test});
                        },
                        [](auto&) {}},
             event);
}

std::vector<const RunResults::Test*> RunResults::in_order_of_ids() const {
  std::vector<const Test*> order;
  for (const Test& test : tests_) {
    if (test.cases.empty()) order.push_back(&test);
    for (const Test& one : test.cases) order.push_back(&one);
  }
  std::ranges::sort(order, {}, [](const Test* test) { return std::pair(test->id(), test->position); });
  return order;
}

Tally RunResults::tally() const {
  Tally tally;
  for (const Test& test : tests_) {
    if (test.cases.empty()) tally.add(test.outcome);
    for (const Test& one : test.cases) tally.add(one.outcome);
  }
  return tally;
}

std::optional<Seconds> RunResults::queued_s() const {
  if (agents_.empty()) return std::nullopt;
  Seconds shortest_s = never;
  for (const auto& [agent, times] : agents_) {
    if (times.submitted_at < never) shortest_s = std::min(shortest_s, times.began_at - times.submitted_at);
  }
  // A wait that is too short to be recorded is none.
  return shortest_s < never ? std::max(shortest_s, 0.0) : 0;
}

/// Queueing lasts until an agent's first lease, and the run's set-up script may come before that.
void RunResults::add(const Phase& phase) {
  AgentTimes& times = agents_[keep(phase.agent)];
  const bool is_queueing = phase.kind == PhaseKind::queueing;
  if (is_queueing) times.submitted_at = phase.started_at;
  times.began_at = std::min(times.began_at, phase.started_at + (is_queueing ? phase.duration_s : 0));
}

void RunResults::add(TestsListed& listed) {
  const std::string_view source = keep(listed.source);
  const std::string_view of_source = keep(describe(listed.configuration));
  for (ListedTest& entry : listed.tests) {
    const std::string_view configuration =
        trait_named(entry.traits, project_trait).empty()
            ? of_source
            : keep(describe(shown_configuration(listed.configuration, entry.traits)));
    Test& test = tests_.emplace_back(Test{{}, std::move(entry.name), source, configuration, entry.quarantined});
    test.position = static_cast<TestId>(tests_.size() - 1);
    identify(test);
  }
}

void RunResults::add(const AttemptEnded& ended) {
  const Attempt& attempt = ended.attempt;
  AttemptRow row{outcome_apart_from_cases(attempt),
                 {},
                 attempt.duration_s,
                 keep(attempt.agent),
                 keep(start_of_message(attempt.message))};
  const auto [last, is_first] = last_in_process_.try_emplace({row.agent, attempt.host}, ended.test);
  if (!is_first) row.after = std::exchange(last->second, ended.test);
  Test& test = listed_test(ended.test);
  test.attempts.push_back(row);
  test.reused_from = attempt.reused_from;
  saved_s_ += attempt.saved_s;
  agents_.try_emplace(row.agent);
  testing_s_ += attempt.duration_s;
  for (const CaseAttempt& one : attempt.cases) {
    attempts_of_cases_[{ended.test, one.suffix}].push_back(
        {one.outcome, row.after, one.duration_s, row.agent, keep(start_of_message(one.message))});
  }
}

void RunResults::settle(const Verdict& verdict) {
  Test& settled = listed_test(verdict.test);
  settled.outcome = verdict.outcome;
  settled.reason = keep(start_of_message(verdict.reason));
  settled.cases.clear();
  std::vector<Test> cases(verdict.cases.size(), settled);
  for (std::size_t index = 0; index < cases.size(); ++index) {
    const CaseVerdict& given = verdict.cases[index];
    Test& one = cases[index];
    one.outcome = given.outcome;
    one.quarantined = given.is_quarantined(settled.quarantined);
    if (given.suffix.empty()) continue;
    one.name += given.suffix;
    one.reason = {};
    one.attempts = attempts_of_cases_[{verdict.test, given.suffix}];
    identify(one);
  }
  settled.cases = std::move(cases);
}

RunResults::Test& RunResults::listed_test(TestId test) {
  if (test >= tests_.size()) throw InputError("an event names a test that the run does not have");
  return tests_[test];
}

std::string_view RunResults::keep(std::string_view text) {
  const auto known = texts_.find(text);
  return known != texts_.end() ? *known : *texts_.emplace(text).first;
}

}  // namespace muster
