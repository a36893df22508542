#include "simulated_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <stdexcept>

#include "model/run/run_account.h"

namespace muster {
namespace {

constexpr const char* extra_test = "sound-extra";

std::vector<TestCase> make_tests(Dice& dice, const Strings& unsound_kinds) {
  std::vector<TestCase> tests(1 + dice.below(40));
  for (std::uint32_t index = 0; index < tests.size(); ++index) {
    TestCase& test = tests[index];
    const std::uint32_t kind = dice.below(30);
    test.name = fmt::format("{}{}", kind < unsound_kinds.size() ? unsound_kinds[kind] : "sound", index);
    test.selector = std::to_string(dice.one_in(8) ? dice.between(1, 9) : dice.between(0, 0.5));
    test.group = std::to_string(index / 5);
    if (index / 5 % 2 == 1) test.case_separator = '/';
    if (dice.one_in(6)) test.together = test.group;
    if (dice.one_in(6)) test.constrain().locks = {{"lock"}};
    if (dice.one_in(20)) test.constrain().slots = 2;
    if (dice.one_in(40)) test.constrain().alone = true;
    if (dice.one_in(15)) test.constrain().require = {"kind=1"};
    if (test.together.empty() && index > 0 && tests[index - 1].together.empty() && dice.one_in(10))
      test.constrain().after = {index - 1};
  }
  return tests;
}

bool passes_without_faults(const SimulatedRun& run) {
  const auto spoils = [&](const TestCase& test) {
    return test.name.starts_with("leaky") || true_outcome(test.name, 1 + run.plan.retry.retries) == Outcome::failed;
  };
  return !fails(run.plan.run_scripts.cleanup) && !fails(run.plan.agent_scripts.cleanup) &&
         std::ranges::none_of(run.suites, [&](const auto& tests) { return std::ranges::any_of(tests, spoils); });
}

void audit_cases(const Verdict& verdict, const std::map<std::string, Outcome>& latest) {
  std::size_t cases = 0;
  for (const CaseVerdict& one : verdict.cases) {
    require(!outweighs(one.outcome, verdict.outcome), "a test's verdict hides a case's");
    if (one.suffix.empty()) continue;
    ++cases;
    require(latest.contains(one.suffix) && is_pass(one.outcome) == is_pass(latest.at(one.suffix)),
            "a case's verdict is not its latest result");
  }
  require(cases == latest.size() || verdict.outcome == Outcome::not_run, "cases were lost or doubled");
}

/// What a run's events say, read without the production fold.
struct Reading {
  void add(const RunEvent& event, const SimulatedRun& run) {
    if (const auto* listed = std::get_if<TestsListed>(&event)) {
      for (const ListedTest& test : listed->tests) tests.push_back({listed->source, test.name});
    } else if (const auto* ended = std::get_if<AttemptEnded>(&event)) {
      Test& test = tests.at(ended->test);
      require(test.name == ended->attempt.message, "a result went to the wrong test");
      test.attempts.push_back(ended->attempt.outcome);
      for (const CaseAttempt& one : ended->attempt.cases) test.cases[one.suffix] = one.outcome;
      require(test.attempts.size() <= 1 + run.plan.retry.retries, "a test had too many attempts");
      if (test.source == run.plan.suites.front().name) ran_first_suite.insert(ended->attempt.agent);
    } else if (const auto* problem = std::get_if<Problem>(&event)) {
      has_errors |= problem->severity != Severity::note;
    } else if (const auto* reopened = std::get_if<Reopened>(&event)) {
      for (const TestId test : reopened->tests) {
        tests.at(test).attempts.clear();
        tests.at(test).cases.clear();
      }
    } else if (const auto* verdict = std::get_if<Verdict>(&event)) {
      tests.at(verdict->test).verdict = *verdict;
    }
  }

  struct Test {
    std::string source;
    std::string name;
    std::vector<Outcome> attempts;
    Verdict verdict;
    std::map<std::string, Outcome> cases;  ///< The latest result of each.
  };

  std::vector<Test> tests;
  std::set<std::string> ran_first_suite;
  bool has_errors = false;
};

}  // namespace

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

Outcome true_outcome(const std::string& name, std::uint32_t attempt) {
  return name.starts_with("broken") || (name.starts_with("flaky") && attempt == 1) ? Outcome::failed : Outcome::passed;
}

void add_cases(const TestCase& test, std::uint32_t attempt_number, Attempt& attempt) {
  if (test.case_separator.empty()) return;
  attempt.cases = {{"/always", Outcome::passed},
                   {fmt::format("/attempt{}", attempt_number), Outcome::passed},
                   {"/last", attempt.outcome}};
}

SimulatedRun::SimulatedRun(Dice& dice, std::size_t machines) {
  plan.retry.retries = dice.below(2);
  plan.fail_fast = dice.one_in(10);
  plan.wait_s = 200;
  if (dice.one_in(3)) plan.slicing = {static_cast<Slicing>(dice.below(5))};
  if (dice.one_in(3)) plan.run_scripts = {{"true"}, {dice.one_in(5) ? "false" : "true"}};
  if (dice.one_in(4)) plan.agent_scripts = {{"true"}, {dice.one_in(3) ? "false" : "true"}};
  if (dice.one_in(4)) plan.roles = {{"web", {"kind=0"}}};
  if (dice.one_in(10)) odd_machine = dice.below(machines);
  Strings unsound_kinds;
  for (const char* kind : {"broken", "flaky", "leaky"}) {
    if (dice.one_in(3)) unsound_kinds.emplace_back(kind);
  }
  for (std::uint32_t count = 1 + dice.below(3); count > 0; --count) {
    plan.suites.push_back({.name = std::to_string(count), .configurations = {{}}});
    suites.push_back(make_tests(dice, unsound_kinds));
  }
}

std::vector<TestCase> SimulatedRun::listing(std::uint32_t suite, AgentId machine) const {
  std::vector<TestCase> tests = suites[suite];
  if (suite == 0 && machine == odd_machine) tests.push_back({extra_test, "0.1"});
  return tests;
}

void SimulatedRun::audit(int faults) const {
  Reading reading;
  RunAccount account;
  for (const RunEvent& event : events) {
    reading.add(event, *this);
    account.apply(event);
  }
  bool all_well = true;
  std::size_t results = 0;
  for (const auto& [source, name, attempts, verdict, cases] : reading.tests) {
    audit_cases(verdict, cases);
    results += std::max<std::size_t>(verdict.cases.size(), 1);
    const bool is_green = verdict.outcome == Outcome::passed || verdict.outcome == Outcome::flaky;
    require(!is_green || (!attempts.empty() && attempts.back() == Outcome::passed), "a test passed without passing");
    require(verdict.outcome != Outcome::crashed || faults >= 2, "a test was blamed for one lost agent");
    const bool lost_its_set_up = faults > 0 && !name.starts_with("sound") && contains(verdict.reason, "set-up");
    require(verdict.outcome != Outcome::not_run || cancelled || plan.fail_fast || odd_machine || lost_its_set_up,
            "a test was not run: " + verdict.reason);
    all_well &= is_green;
  }

  const bool has_extra = std::ranges::count(reading.tests, extra_test, &Reading::Test::name) > 0;
  std::size_t all_tests = has_extra ? 1 : 0;
  for (const std::vector<TestCase>& suite : suites) all_tests += suite.size();
  const bool passed = end == ExitCode::passed;
  require(account.totals().tests == results && account.tally().total() == results, "the totals miscount cases");
  require(settled.size() == reading.tests.size(), "a test got no verdict");
  require(reading.tests.size() == all_tests || (reading.tests.size() < all_tests && !passed),
          "tests were lost or doubled");
  require(passed == (all_well && !reading.has_errors && !cancelled) || (cancelled && all_well),
          "the exit code disagrees with the verdicts");
  require(account.exit_code() == end, "a client would read another exit code from the stored events");
  require(set_ups == 0 || clean_ups > 0 || reading.has_errors, "a set-up was never cleaned up");
  require(faults > 0 || (set_ups <= 1 && clean_ups <= 1), "a script ran twice");

  require(!passed || passes_without_faults(*this), "a run passed only because of a fault");
  require(faults > 0 || cancelled || odd_machine || passed == passes_without_faults(*this), "a sound run did not pass");
  for (const std::string& agent : reading.ran_first_suite) {
    const bool is_odd = odd_machine && agent == fmt::format("m{}", *odd_machine);
    require(is_odd == has_extra, "an agent ran tests although it lists others");
  }
}

}  // namespace muster
