#include "agent/run/side_job.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/run/awake_clock.h"

namespace muster {

Seconds limit_outside_tests(const Suite& suite) {
  constexpr Seconds shortest_s = 60;
  return suite.timeout_s > 0 ? std::max(suite.timeout_s, shortest_s) : never;
}

SideJob::SideJob(const AgentRun& run, const Suite& suite, std::string activity, const StopSignal& stop)
    : reporter_(run),
      suite_(suite),
      activity_(std::move(activity)),
      stop_(stop),
      deadline_(awake_now() + limit_outside_tests(suite)),
      excuses_(run.agent, stop) {}

bool SideJob::wait(platform::Handles handles, Seconds at_most) {
  if (!wait_awake(stop_, std::move(handles), deadline_, at_most)) return false;
  if (awake_now() < deadline_) return true;
  fail(fmt::format("{} took over {}", activity_, format_duration(limit_outside_tests(suite_))), {});
  return false;
}

void SideJob::fail(std::string message, std::string output) {
  if (tools_ != nullptr && !lack_) {
    const std::string text = message + "\n" + output;
    std::string lack = tools_->lack_shown_by(text);
    if (lack.empty()) lack = missing_library_in(text);
    if (!lack.empty()) lack_ = Problem{.message = std::move(lack), .output = text};
  }
  if (lack_) return;
  if (!excuse_) excuse_ = excuses_.find({steady_now() - began_at_, true, message, output});
  if (!excuse_) reporter_.report_of_host({Severity::failure, suite_.name, std::move(message), std::move(output)});
}

void SideJob::note(std::string message) { reporter_.report_of_host({Severity::note, suite_.name, std::move(message)}); }

}  // namespace muster
