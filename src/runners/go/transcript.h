#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/capture.h"
#include "runners/runner.h"

namespace muster::go {

/// Reads what one test program prints under -test.v=test2json, and tells the batch.
class Transcript {
 public:
  Transcript(Batch& batch, const std::vector<std::size_t>& indexes);

  void add(std::string_view bytes);

  /// Call once the process has gone. Without a status, the agent stopped it.
  HostEnd end(const std::optional<platform::ExitStatus>& status);

  /// The tests that are suspects if the process has died.
  Strings running() const;

 private:
  struct Test {
    std::size_t index = 0;
    bool is_running = false;
    bool has_failed_subtest = false;
    std::map<std::string, Capture> outputs;  ///< By subtest; its own has an empty name.
    std::optional<TestResult> result;
  };

  void read_marker(std::string_view line);
  void read_result(std::string_view word, std::string_view rest);
  void speak_for(std::string_view name);
  void print(std::string_view text);
  void report_result();
  void check_status(const platform::ExitStatus& status, const HostEnd& end);
  static std::string take_output(Test& test);

  Batch& batch_;
  std::map<std::string, Test, std::less<>> tests_;
  Test* speaker_ = nullptr;
  std::string subtest_;
  Test* ending_ = nullptr;  ///< It has failed, and a panic or an example's output may follow.
  std::string marker_;
  bool is_in_marker_ = false;
  Capture outside_tests_;
  bool has_markers_ = false;
  bool has_panicked_ = false;
  bool has_failures_ = false;
  bool has_summary_ = false;
  bool summary_failed_ = false;
};

}  // namespace muster::go
