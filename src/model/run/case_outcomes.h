#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <vector>

#include "model/run/events.h"

namespace muster {

/// The outcome that the attempts at one test, or at one case, have earned.
struct Earned {
  Outcome outcome = Outcome::not_run;
  bool has_failed = false;  ///< In some attempt.

  void add(Outcome attempt);
};

/// What an attempt says of its test apart from the test's cases.
Outcome outcome_apart_from_cases(const Attempt& attempt);

/// The part of RunAccount that follows one test's cases through its attempts.
class CaseOutcomes {
 public:
  /// `so_far` is what the test earned before it reported any case.
  explicit CaseOutcomes(Earned so_far) : own_(so_far) {}

  void add(const Attempt& attempt);

  /// Forgets every result but that it failed.
  void reopen();

  /// The weightiest outcome that stands.
  Outcome outcome() const;

  /// What counts in place of the test, if it gets `verdict`. Empty if only the test itself does.
  std::vector<CaseVerdict> verdicts(Outcome verdict) const;

 private:
  struct Case {
    Earned earned;
    std::size_t position = 0;
    bool quarantined = false;
    bool stands = false;
  };

  std::map<std::string, Case> cases_;
  Earned own_;
  bool counts_itself_ = false;
};

}  // namespace muster
