#pragma once

#include <string>

#include "runners/runner.h"

namespace muster {

/// Passes a process's output on until it ends. False if the job stopped it first, or if `deadline` came, which `sink`
/// may move.
template <class Sink>
bool follow(platform::Process& process, Job& job, Sink sink, const Seconds& deadline = never) {
  std::string chunk;
  const auto pass_on = [&] {
    chunk.clear();
    const bool any = process.output().read(chunk) > 0;
    if (any) sink(chunk);
    return any;
  };
  while (!process.status() && steady_now() < deadline && job.wait(process.handles(), deadline - steady_now())) {
    pass_on();
  }
  const bool ended = process.status().has_value();
  process.kill();
  while (pass_on()) {
  }
  return ended;
}

/// As `run_in_job`, for a listing: all its output is kept.
inline platform::Completed run_keeping_output(Launcher& launcher, const platform::Command& command, Job& job) {
  platform::Process process = launcher.start(command);
  std::string output;
  const bool ended = follow(process, job, [&](std::string_view bytes) { output += bytes; });
  return {process.kill(), std::move(output), !ended};
}

}  // namespace muster
