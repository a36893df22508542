#pragma once

// What is reported of a host besides its tests' verdicts, whether or not they were listed beforehand.

#include <optional>
#include <string>
#include <vector>

#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {

struct HostEnding {
  Remarks remarks;
  bool stopped = false;
  std::optional<platform::ExitStatus> status;
  std::string output;
  bool lost_child = false;  ///< The process that ran its tests ended, in a way that only the host knew.

  std::vector<std::size_t> running;  ///< In the batch, the tests that it had begun and not ended.
  bool running_is_certain = false;   ///< It had held no report back.

  std::string how() const;
};

/// Ends the host, and completes `ending`. Throws Unavailable if it never started for want of its runtime.
void end_host(HostSession& session, const TestModule& module, HostEnding& ending);

/// Fails the run if the host ended badly after its last test.
void report_bad_exit(Job& job, const HostEnding& ending);

/// Passes on its files and its errors, and a bad exit.
void report_remarks(Batch& batch, const HostEnding& ending);

/// How a host ended that cannot go on. If one test was running, that gets the host's last words.
HostEnd broken_end(Batch& batch, const HostEnding& ending);

/// Blames a crash on the test that is certain to have caused it, and gives its index. Otherwise clears the running
/// tests of blame, so that they can run again.
std::optional<std::size_t> settle_crash(Batch& batch, const HostEnding& ending);

/// A failure that came as a result, and is no selected test's own.
void report_stray_failure(Batch& batch, const Update& update);

/// What the host has printed outside its updates, if the test has failed and its framework captures no console.
std::string raw_output_for(const Update& update, HostSession& session, const TestModule& module);

}  // namespace muster::dotnet
