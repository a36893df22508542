#include "runners/runner.h"

#include "base/capture.h"
#include "runners/follow.h"

namespace muster {

std::vector<std::size_t> Batch::take_all() {
  std::vector<std::size_t> indexes;
  while (const std::optional<std::size_t> index = take_next()) indexes.push_back(*index);
  return indexes;
}

platform::Completed run_in_job(Launcher& launcher, const platform::Command& command, Job& job) {
  platform::Process process = launcher.start(command);
  Capture output;
  const bool ended = follow(process, job, [&](std::string_view bytes) { output.append(bytes); });
  return {process.kill(), output.take(), !ended};
}

}  // namespace muster
