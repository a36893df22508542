#pragma once

// What is reported of a host besides its tests' verdicts, whether or not they were listed beforehand.

#include <optional>
#include <string>

#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {

struct HostEnding {
  Remarks remarks;
  bool stopped = false;
  std::optional<platform::ExitStatus> status;
  std::string output;

  std::string how() const { return status ? platform::describe(*status) : "stopped answering"; }
};

/// Ends the host, and completes `ending`. Throws Unavailable if it never started for want of its runtime.
void end_host(HostSession& session, const TestModule& module, HostEnding& ending);

/// Passes on its files and its errors, and a bad exit after its last test.
void report_remarks(Batch& batch, const HostEnding& ending);

/// A failure that came as a result, and is no selected test's own.
void report_stray_failure(Batch& batch, const Update& update);

/// What the host has printed outside its updates, if the test has failed and its framework captures no console.
std::string raw_output_for(const Update& update, HostSession& session, const TestModule& module);

}  // namespace muster::dotnet
