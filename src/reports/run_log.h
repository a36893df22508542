#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "protocol/wire.h"

namespace muster {

/// "running", "passed", "failed", "incomplete", "empty" or "cancelled".
std::string_view state_of(const RunRecord& run);

/// A run as the API lists it, in JSON.
std::string summary_json(const RunRecord& run, const Progress* progress);

/// Any bytes as a JSON string.
std::string json_string(std::string_view text);

/// Turns events into the JSON that the dashboard and the HTML report draw a run from. The many tests and attempts are
/// arrays, which makes a large run a third of the size. Output is left out, and fetched by key when it is looked at.
class RunLog {
 public:
  void add(const RunEvent& event, const std::string& output_key);
  std::string json(const std::string& summary, std::uint64_t next) const;

 private:
  void add_attempt(const AttemptEnded& ended, const std::string& output_key);

  std::string listed_;
  std::string attempts_;
  std::string verdicts_;
  std::string problems_;
  std::string artifacts_;
  std::string phases_;
  bool ended_ = false;
};

/// As in the log and in the JSON report.
std::string phase_json(const Phase& phase);

/// What is fetched by an output key.
std::string output_json(const std::string& message, const std::string& output);

}  // namespace muster
