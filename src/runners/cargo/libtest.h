#pragma once

// What Rust's standard test harness says on stable Rust, where it has no format for programs.

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/capture.h"
#include "runners/runner.h"

namespace muster::cargo {

/// The names in the output of --list.
Strings listed_names(const std::string& output);

/// Gathers the output of tests that the harness has captured, which it prints once they have all ended.
class CapturedOutputs {
 public:
  void add_line(std::string_view line);
  std::string take(const std::string& test);

  /// Whether the last line was part of some test's output.
  bool is_in_a_test() const { return current_ != nullptr; }

 private:
  std::map<std::string, Capture> outputs_;
  Capture* current_ = nullptr;
};

/// Follows one test program, and tells the batch. Verdicts come from the harness's log file, in which tests do not
/// write. The harness announces no starts there, but it starts tests in the order of their names as threads fall idle.
///
/// With one thread nothing is captured, and each test is reported as the next one starts. With more, all are reported
/// at the end, when their output comes.
class Transcript {
 public:
  Transcript(Batch& batch, const std::vector<std::size_t>& indexes, std::size_t threads);

  /// `log` is what the log file has gained, read after `output`.
  void add(std::string_view output, std::string_view log);

  /// Call once the process has gone. Without a status, the agent stopped it.
  HostEnd end(const std::optional<platform::ExitStatus>& status);

  /// The tests that are suspects if the process has died.
  Strings running() const;

 private:
  struct Test {
    std::string name;
    std::size_t index = 0;
    Seconds started_at = 0;
    std::optional<TestResult> result;
  };

  void read_log(std::string_view bytes);
  void read_record();
  void start_more();
  void read_line(std::string_view line);
  void read_title();
  void report(Test& test, std::string output);

  Batch& batch_;
  std::size_t threads_;
  std::vector<Test> tests_;  ///< In the order in which they start.
  std::size_t started_ = 0;
  std::map<std::string, Test*, std::less<>> running_;
  std::size_t titled_ = 0;  ///< With one thread: how many the output has named. The last of them is printing.
  std::string record_;
  std::string line_;
  Capture printed_;  ///< By that test.
  Capture outside_tests_;
  CapturedOutputs captured_;
  bool has_begun_ = false;
  bool has_summary_ = false;
  bool has_failures_ = false;
};

struct DocTests {
  std::vector<CaseResult> cases;
  std::size_t announced = 0;  ///< How many the harness said that it would run.
  bool has_summary = false;   ///< After its last announcement.
};

/// Reads the output of `cargo test --doc`. `arrivals` has the time at which the output reached each size.
DocTests read_doc_tests(const std::string& output, const std::map<std::size_t, Seconds>& arrivals, std::size_t threads);

}  // namespace muster::cargo
