#include "runners/dotnet/host_ending.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "runners/blame.h"
#include "runners/dotnet/build/runtime.h"

namespace muster::dotnet {

void end_host(HostSession& session, const TestModule& module, HostEnding& ending) {
  ending.status = session.end();
  std::ranges::move(session.take_remarks().attachments, std::back_inserter(ending.remarks.attachments));
  ending.stopped = session.connection().stopped();
  ending.output = session.connection().take_output();
  if (!ending.remarks.greeted) throw_if_runtime_missing(module, ending.output);
}

void report_remarks(Batch& batch, const HostEnding& ending) {
  for (const std::string& file : ending.remarks.attachments) batch.attach(std::nullopt, file);
  if (!ending.remarks.errors.empty()) {
    batch.fail("the test framework reported an error outside any test", join(ending.remarks.errors, "\n"));
  }
  if (ending.remarks.completed && !ending.stopped && ending.status && !ending.status->succeeded()) {
    fail_after_last_test(batch, ending.how(), ending.output);
  }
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
