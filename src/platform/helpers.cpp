#include "platform/helpers.h"

#include "base/capture.h"

namespace muster::platform {

Completed run_to_end(const Command& command, Seconds limit) {
  const Seconds deadline = steady_now() + limit;
  Process process(command);
  Completed completed;
  while (!process.status() && !completed.timed_out) {
    completed.timed_out = !wait_for_any(process.handles(), deadline) || steady_now() > deadline;
    process.output().read(completed.output);
  }
  completed.status = process.kill();
  while (process.output().read(completed.output) > 0) {
  }
  return completed;
}

std::string interrupt(Process& process, Seconds patience_s) {
  const Seconds deadline = steady_now() + patience_s;
  if (!process.status() && !ask_to_end(process)) process.kill();
  Capture output;
  std::string chunk;
  const auto read = [&] {
    chunk.clear();
    process.output().read(chunk);
    output.append(chunk);
  };
  while (!process.status() && steady_now() < deadline && wait_for_any(process.handles(), deadline)) read();
  process.kill();
  read();
  return output.take();
}

bool read_until(Process& process, std::string_view text, std::string& output, Seconds deadline) {
  for (bool ended = false; !contains(output, text);) {
    if (ended || steady_now() >= deadline || !wait_for_any(process.handles(), deadline)) return false;
    ended = process.status().has_value();
    process.output().read(output);
  }
  return true;
}

std::string Script::output() const {
  Capture capture;
  std::ifstream file(log_, std::ios::binary);
  for (std::string chunk(Stream::read_size, '\0'); file;) {
    file.read(chunk.data(), static_cast<std::streamsize>(chunk.size()));
    capture.append(std::string_view(chunk).substr(0, static_cast<std::size_t>(file.gcount())));
  }
  return capture.take();
}

}  // namespace muster::platform
