#include "store/run_results.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/overloaded.h"
#include "model/plan.h"

namespace muster {
namespace {

constexpr std::size_t longest_message_in_a_row = 1000;

std::string start_of_message(std::string_view message) {
  return valid_utf8(message.substr(0, longest_message_in_a_row));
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
                        [&](Verdict& verdict) { settle(verdict.test, verdict.outcome, verdict.reason); },
                        [&](Reopened& reopened) {
                          for (const TestId test : reopened.tests) settle(test, Outcome::not_run, {});
                        },
                        [](auto&) {}},
             event);
}

std::vector<TestId> RunResults::in_order_of_ids() const {
  std::vector<TestId> order(tests_.size());
  std::iota(order.begin(), order.end(), TestId{0});
  std::ranges::sort(order, {}, [this](TestId test) { return std::pair(tests_[test].id(), test); });
  return order;
}

void RunResults::add(TestsListed& listed) {
  const std::string_view source = keep(listed.source);
  const std::string_view configuration = keep(describe(listed.configuration));
  for (ListedTest& entry : listed.tests) {
    Test& test = tests_.emplace_back(Test{{}, std::move(entry.name), source, configuration, entry.quarantined});
    stable_test_id(source, test.name).copy(test.id_digits.data(), test.id_digits.size());
  }
}

void RunResults::add(const AttemptEnded& ended) {
  const Attempt& attempt = ended.attempt;
  AttemptRow row{attempt.outcome, {}, attempt.duration_s, keep(attempt.agent), keep(start_of_message(attempt.message))};
  const auto [last, is_first] = last_in_process_.try_emplace({row.agent, attempt.host}, ended.test);
  if (!is_first) row.after = std::exchange(last->second, ended.test);
  listed_test(ended.test).attempts.push_back(row);
}

void RunResults::settle(TestId test, Outcome outcome, std::string_view reason) {
  Test& settled = listed_test(test);
  settled.outcome = outcome;
  settled.reason = keep(start_of_message(reason));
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
