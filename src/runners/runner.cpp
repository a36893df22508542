#include "runners/runner.h"

#include "base/capture.h"

namespace muster {
namespace {

/// Passes a process's output on until it ends. False if the job stopped it first.
template <class Sink>
bool follow(platform::Process& process, Job& job, Sink sink) {
  std::string chunk;
  const auto pass_on = [&] {
    chunk.clear();
    const bool any = process.output().read(chunk) > 0;
    if (any) sink(chunk);
    return any;
  };
  while (!process.status() && job.wait(process.handles())) pass_on();
  const bool ended = process.status().has_value();
  process.kill();
  while (pass_on()) {
  }
  return ended;
}

}  // namespace

std::vector<std::size_t> Batch::take_all() {
  std::vector<std::size_t> indexes;
  while (const std::optional<std::size_t> index = take_next()) indexes.push_back(*index);
  return indexes;
}

platform::Completed run_in_job(const platform::Command& command, Job& job) {
  platform::Process process(command);
  Capture output;
  const bool ended = follow(process, job, [&](std::string_view bytes) { output.append(bytes); });
  return {process.kill(), output.take(), !ended};
}

std::optional<platform::ExitStatus> run_as_test(const platform::Command& command, Batch& batch, std::size_t index) {
  batch.new_process();
  batch.started(index);
  platform::Process process(command);
  if (!follow(process, batch, [&](std::string_view bytes) { batch.printed(index, bytes); })) return std::nullopt;
  return process.status();
}

}  // namespace muster
