#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "base/capture.h"
#include "runners/runner.h"

namespace muster::googletest {

using IndexesByName = std::unordered_map<std::string_view, std::size_t>;
IndexesByName indexes_by_name(const Batch& batch, const std::vector<std::size_t>& indexes);

struct ProgramEnd {
  platform::ExitStatus status;
  bool stopped = false;    ///< The agent killed it.
  bool explained = false;  ///< The run has been failed for its status already.
};

/// Fails the run for a test that was not asked for, unless it was selected as a lookalike of one that was.
void check_stray_test(Batch& batch, const IndexesByName& expected, const std::string& name);

/// Fails the run, and returns false, unless the tests' results explain the program's status.
bool check_ending(Batch& batch, const ProgramEnd& end, bool any_failed, const std::string& output);

/// The program ended, or was `stopped`, in the set-up of `suite`, which its first test would have needed.
void blame_set_up(Batch& batch, const IndexesByName& expected, const std::string& suite, bool stopped);

/// Follows one run of a GoogleTest program, and tells a Batch what became of its tests.
///
/// The events on GoogleTest's result socket say which test runs and whether it passed; no test can print those. They do
/// not tell a skip from a failure, and they carry no output. Both come from the markers in the program's output, which
/// are looked for only where an event says that one is due.
class Transcript {
 public:
  Transcript(Batch& batch, const std::vector<std::size_t>& indexes);

  /// Append to these, then call `advance`. Read the socket first: the output must be at least as recent.
  std::string& events() { return events_; }
  std::string& output() { return output_; }
  void advance();

  /// The program has gone, and all that it wrote has been appended. `report` is its JSON report, if any.
  HostEnd finish(const ProgramEnd& end, const fs::path& report);

 private:
  struct Current {
    std::string name;
    std::optional<std::size_t> index;
    bool marked = false;  ///< Its start marker was printed, so its end marker will be.
    bool ended = false;
    bool passed = false;
    TestResult result;
  };

  void on_event(std::string_view line);
  void start_test(const std::string& name);
  void close_test(bool marker_is_overdue);
  void pass_output(std::size_t end);
  void settle_undecided(const fs::path& report);

  Batch& batch_;
  IndexesByName expected_;
  std::string events_;
  std::string output_;
  std::size_t output_used_ = 0;
  Capture outside_;
  std::string outside_messages_;
  std::string suite_;
  std::optional<Seconds> suite_started_;
  std::optional<Current> current_;
  std::map<std::string, std::pair<std::size_t, TestResult>> undecided_;

  std::size_t tests_started_ = 0;
  bool any_marked_ = false;
  bool any_failed_ = false;  ///< Of the tests that were asked for.
  bool failure_printed_outside_ = false;
  bool program_ended_ = false;
  bool program_passed_ = false;
};

/// A test that goes by another name, as a CTest entry may, has GoogleTest's as its selector.
inline const std::string& case_name(const TestCase& test) { return test.selector.empty() ? test.name : test.selector; }

/// GoogleTest's filter has no escapes, so "?" stands in for each character that is special there.
std::string filter_pattern(std::string name);

}  // namespace muster::googletest
