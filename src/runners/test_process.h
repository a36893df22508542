#pragma once

#include <optional>

#include "runners/follow.h"
#include "runners/sanitizer_watch.h"

namespace muster {

/// Runs `command` as the whole of one test, passing its output on. A sanitizer's failure also fails the run.
/// Nothing if the agent stopped it.
inline std::optional<platform::Completed> run_test_process(Launcher& launcher, const platform::Command& command,
                                                           Batch& batch, std::size_t index) {
  batch.new_process();
  batch.started(index);
  SanitizerWatch sanitizers(command);
  Capture output;
  platform::Process process = launcher.start(command);
  const bool ended = follow(process, batch, [&](std::string_view bytes) {
    batch.printed(index, bytes);
    sanitizers.add(bytes);
    output.append(bytes);
  });
  const platform::ExitStatus status = process.kill();
  if (!status.succeeded()) sanitizers.report(batch, process.id());
  if (!ended) return std::nullopt;
  return platform::Completed{status, output.take()};
}

}  // namespace muster
