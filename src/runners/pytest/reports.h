#pragma once

#include <string>

#include "runners/pytest/channel.h"
#include "runners/runner.h"

namespace muster::pytest {

/// Folds pytest's reports on one test (set-up, call, subtests and tear-down) into one result.
class Reports {
 public:
  void add(const Message& report);

  /// Takes note of a subtest, and gives its result.
  CaseResult add_subtest(const Message& subtest);

  /// The failures so far, for a test that never finished.
  const std::string& failures() const { return failures_; }

  TestResult result(const Message& finished) const;

 private:
  bool called_ = false;
  bool skipped_ = false;
  bool failed_ = false;
  bool failed_by_itself_ = false;
  bool subtest_failed_ = false;
  unsigned reruns_ = 0;
  std::string failures_;
  std::string skip_reason_;
};

}  // namespace muster::pytest
