#pragma once

#include <cstddef>
#include <string>
#include <unordered_map>
#include <vector>

#include "runners/runner.h"

namespace muster {

/// With the limit on their text, this keeps an attempt far below the largest message.
inline constexpr std::size_t most_cases_in_a_test = 200'000;

/// Gathers the cases that one attempt at a test reports, and gives each a name of its own.
class CaseList {
 public:
  void add(const TestCase& test, const CaseResult& result);

  bool has_overflowed() const { return has_overflowed_; }

  /// The weightiest of their outcomes.
  Outcome outcome() const { return outcome_; }

  /// What the first ones that failed said.
  const std::string& failures() const { return failures_; }

  /// Completes an attempt that holds the outcome of `result`.
  void move_into(Attempt& attempt, const TestResult& result);

 private:
  std::vector<CaseAttempt> cases_;
  std::unordered_map<std::string, std::size_t> uses_of_name_;
  std::string failures_;
  std::size_t failing_bytes_ = 0;
  std::size_t other_bytes_ = 0;
  Outcome outcome_ = Outcome::not_run;
  bool has_overflowed_ = false;
};

}  // namespace muster
