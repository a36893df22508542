#pragma once

#include <optional>
#include <string>

#include "agent/execution/excuses.h"
#include "agent/run/reporter.h"
#include "runners/desk_tools.h"
#include "runners/runner.h"

namespace muster {

/// A job outside any test, such as discovery or a host's tear-down.
class SideJob final : public Job {
 public:
  SideJob(const AgentRun& run, const Suite& suite, std::string activity, const StopSignal& stop);

  bool wait(platform::Handles handles, Seconds at_most) override;
  void fail(std::string message, std::string output) override;
  void note(std::string message) override;

  /// Set if it failed through no fault of its own, as `Excuses::find` says. It has then proved nothing.
  const std::optional<std::string>& excuse() const { return excuse_; }

  /// From now on a failure that shows a lack of the agent's is not reported, and becomes `lack`.
  void watch_for_lacks(const DeskTools& tools) { tools_ = &tools; }
  const std::optional<Problem>& lack() const { return lack_; }

 private:
  RunReporter reporter_;
  const Suite& suite_;
  std::string activity_;
  const StopSignal& stop_;
  Seconds began_at_ = steady_now();
  Seconds deadline_;
  Excuses excuses_;
  std::optional<std::string> excuse_;
  const DeskTools* tools_ = nullptr;
  std::optional<Problem> lack_;
};

/// How long a host may take outside any test. A short limit for each test must not cut off a slow start.
Seconds limit_outside_tests(const Suite& suite);

}  // namespace muster
