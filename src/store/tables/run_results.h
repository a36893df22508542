#pragma once

#include <array>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "model/run/events.h"
#include "model/stable_id.h"

namespace muster {

/// What the result tables need of a run's events. It leaves output out, and keeps each repeated text once.
class RunResults {
 public:
  struct AttemptRow {
    Outcome outcome = Outcome::not_run;
    std::optional<TestId> after;  ///< The test before it in its process.
    Seconds duration_s = 0;
    std::string_view agent;
    std::string_view message;
  };

  struct Test {
    std::array<char, stable_id_length> id_digits{};
    std::string name;
    std::string_view source;
    std::string_view configuration;
    bool quarantined = false;
    Outcome outcome = Outcome::not_run;
    std::string_view reason;
    std::vector<AttemptRow> attempts;
    TestId position = 0;  ///< Of the listed test that it is, or is a case of.
    RunId reused_from = 0;
    std::vector<Test> cases;  ///< If there are any, they stand in its place.

    std::string_view id() const { return {id_digits.data(), id_digits.size()}; }

    /// What explains the outcome.
    std::string_view message() const;
  };

  RunResults() = default;
  RunResults(RunResults&&) noexcept = default;
  RunResults& operator=(RunResults&&) = default;

  /// Throws InputError for an event about a test that was not listed.
  void apply(RunEvent event);

  const Test& operator[](TestId test) const { return tests_[test]; }

  /// The tests and cases that count.
  std::vector<const Test*> in_order_of_ids() const;
  Tally tally() const;

  /// Of all attempts.
  Seconds testing_s() const { return testing_s_; }

  /// What the reused tests took when they last ran.
  Seconds saved_s() const { return saved_s_; }

  /// From the run's submission until an agent first did something for it. Nothing if none did.
  std::optional<Seconds> queued_s() const;

 private:
  void add(TestsListed& listed);
  void add(const AttemptEnded& ended);
  void add(const Phase& phase);
  void settle(const Verdict& verdict);
  Test& listed_test(TestId test);
  std::string_view keep(std::string_view text);

  /// By the agent's own clock.
  struct AgentTimes {
    Seconds submitted_at = never;
    Seconds began_at = never;
  };

  std::deque<Test> tests_;
  std::map<std::string_view, AgentTimes> agents_;
  Seconds testing_s_ = 0;
  Seconds saved_s_ = 0;
  std::map<std::pair<TestId, std::string>, std::vector<AttemptRow>> attempts_of_cases_;
  std::set<std::string, std::less<>> texts_;
  std::map<std::pair<std::string_view, std::uint64_t>, TestId> last_in_process_;
};

}  // namespace muster
