#include "platform/helpers.h"

#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "platform/files.h"

namespace muster::platform {
namespace {

// The supervisor ends a tree when its first process ends, so a shell stays behind as that process.
constexpr const char* lingering_shell = R"("$@" >"$0" 2>&1; echo $?; while command -p sleep 86400; do :; done)";

Command lingering(Command command, const fs::path& log) {
  Strings& words = command.arguments;
  const fs::path file = command.directory / words.at(0);
  if (contains(words[0], "/") && fs::is_regular_file(file)) {
    const std::string extension = lower(file.extension().string());
    if (extension == ".bat" || extension == ".cmd") {
      throw Error(file.filename().string() + " is a batch file, which only Windows can run",
                  "require os=windows, or write it as a shell script");
    }
    if (extension == ".ps1") {
      words.insert(words.begin(), {"pwsh", "-NoProfile", "-File"});
    } else if (!is_executable(file)) {
      words.insert(words.begin(), "sh");  // A checkout on Windows loses the permission.
    }
  }
  write_file(log, "");
  words.insert(words.begin(), {"/bin/sh", "-c", lingering_shell, log.string()});
  return command;
}

}  // namespace

bool ask_to_end(const Process& process) {
  const pid_t group = getpgid(process.id());
  return group > 1 && killpg(group, SIGINT) == 0;
}

Script::Script(Command command, fs::path log) : log_(std::move(log)), process_(lingering(std::move(command), log_)) {}

std::optional<ExitStatus> Script::wait(Seconds deadline, NativeHandle stop) {
  Handles handles = process_.handles();
  handles.push_back(stop);
  for (std::string line; wait_for_any(handles, deadline);) {
    process_.output().read(line);
    if (line.ends_with('\n')) return ExitStatus{.code = static_cast<int>(parse_number(trim(line)).value_or(1))};
    if (process_.status()) return process_.status();
    if (wait_for_any({stop}, 0)) break;
  }
  process_.kill();
  return std::nullopt;
}

}  // namespace muster::platform
