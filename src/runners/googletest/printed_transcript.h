#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "runners/googletest/json_report.h"
#include "runners/googletest/transcript.h"

namespace muster::googletest {

/// Follows one run of a GoogleTest program that has no result socket, as on Windows.
///
/// The markers in its output say which test is running. A test could print those itself, so a pass comes only from
/// the JSON report at the program's end. If the program dies first, the tests that seemed to pass are run again.
class PrintedTranscript {
 public:
  PrintedTranscript(Batch& batch, const std::vector<std::size_t>& indexes);

  void add(std::string_view output);

  /// The program has gone, and all its output has been added.
  HostEnd finish(const ProgramEnd& end, const fs::path& report);

 private:
  void on_line(std::string_view line);
  bool on_end_marker(std::string_view line, std::size_t index);
  void on_banner(std::string_view line);
  void pass_on(std::string_view text);
  void end_test();
  void settle_by_report(const std::vector<ReportedTest>& report, const ProgramEnd& end);
  void settle_without_report();

  Batch& batch_;
  IndexesByName expected_;
  std::string unread_;
  Capture outside_;
  std::map<std::size_t, std::optional<Outcome>> started_;  ///< With what its end marker said.
  std::optional<std::size_t> current_;                     ///< It stays so until GoogleTest is seen to move on.

  std::string suite_setting_up_;
  bool tearing_down_ = false;
};

}  // namespace muster::googletest
