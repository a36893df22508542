#include "runners/dotnet/host_ending.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "runners/blame.h"
#include "runners/dotnet/build/runtime.h"

namespace muster::dotnet {

std::string HostEnding::how() const {
  if (lost_child) return "ended abruptly";
  return status ? platform::describe(*status) : "stopped answering";
}

void end_host(HostSession& session, const TestModule& module, HostEnding& ending) {
  ending.status = session.end();
  std::ranges::move(session.take_remarks().attachments, std::back_inserter(ending.remarks.attachments));
  ending.stopped = session.connection().stopped();
  ending.output = session.connection().take_output();
  ending.lost_child = session.connection().lost_child();
  // A test that sets Environment.ExitCode sets the host's, and VSTest pays no heed to that. Mono has no other way to
  // tell of a crash.
  if (module.protocol == Protocol::vstest && ending.remarks.completed && ending.status &&
      !contains(lower(ending.output), "unhandled exception")) {
    ending.status->code = 0;
  }
  if (!ending.remarks.greeted) throw_if_runtime_missing(module, ending.output);
}

void report_bad_exit(Job& job, const HostEnding& ending) {
  if (ending.remarks.completed && !ending.stopped && ending.status && !ending.status->succeeded()) {
    fail_after_last_test(job, ending.how(), ending.output);
  }
}

void report_remarks(Batch& batch, const HostEnding& ending) {
  for (const std::string& file : ending.remarks.attachments) batch.attach(std::nullopt, file);
  if (!ending.remarks.errors.empty()) {
    batch.fail("the test framework reported an error outside any test", join(ending.remarks.errors, "\n"));
  }
  report_bad_exit(batch, ending);
}

HostEnd broken_end(Batch& batch, const HostEnding& ending) {
  if (ending.running.size() != 1) return {.orderly = false, .how = ending.how(), .output = ending.output};
  batch.printed(ending.running.front(), ending.output);
  return {.orderly = false, .how = ending.how()};
}

std::optional<std::size_t> settle_crash(Batch& batch, const HostEnding& ending) {
  if (ending.running_is_certain && ending.running.size() == 1) {
    blame_for_crash(batch, ending.running.front(), ending.how(), ending.output);
    return ending.running.front();
  }
  for (const std::size_t suspect : ending.running) batch.ended(suspect);
  return std::nullopt;
}

void report_stray_failure(Batch& batch, const Update& update) {
  batch.fail(fmt::format("a failure was reported outside any selected test, as {}", update.display_name),
             join_lines(update.message, update.output));
}

std::string raw_output_for(const Update& update, HostSession& session, const TestModule& module) {
  if (update.outcome != Outcome::failed || module.framework != TestFramework::xunit) return {};
  const std::string output = session.connection().take_output();
  return trim(output).empty() ? "" : "The test host printed, during this test or those around it:\n" + output;
}

}  // namespace muster::dotnet
