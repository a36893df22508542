#include <fmt/core.h>

#include "collectors/collector.h"
#include "platform/files.h"
#include "platform/inspection.h"

namespace muster::collectors {
namespace {

/// A browser has dozens, and those that a test started itself come first.
constexpr std::size_t most_processes = 6;

fs::path crashes_in(const fs::path& scratch) { return scratch / "crashes"; }

/// The process's id goes last. Arguments' values are left out, since they may be secrets.
Strings debugger() {
  return {"gdb",
          "-nx",
          "-batch",
          "-iex",
          "set debuginfod enabled off",
          "-iex",
          "set print frame-arguments none",
          "-iex",
          "set print thread-events off",
          "-ex",
          "thread apply all backtrace 100",
          "-p"};
}

/// The tools that can show such a process's stacks, the best first.
std::vector<Strings> tools_for(platform::Runtime runtime) {
  // Without --nonblocking py-spy first stops the process, and may wait long for that.
  if (runtime == platform::Runtime::python) return {{"py-spy", "dump", "--nonblocking", "--pid"}, debugger()};
  if (runtime == platform::Runtime::dotnet) return {{"dotnet-stack", "report", "--process-id"}, debugger()};
  return {debugger()};
}

class StackRecording final : public Recording {
 public:
  StackRecording(const HostContext& host_context, fs::path folder)
      : host_context_(host_context), folder_(std::move(folder)) {}

  void before_kill() override {
    std::vector<platform::FoundProcess> processes =
        platform::processes_working_in(host_context_.scratch, "MUSTER_ARTIFACTS");
    processes.resize(std::min(processes.size(), most_processes));
    Strings failures;
    for (const platform::FoundProcess& process : processes) {
      hung_ += fmt::format("== {} (process {})\n", process.name, process.id);
      for (Strings& words : tools_for(process.runtime)) {
        words.push_back(std::to_string(process.id));
        platform::Command tool = host_context_.command(words);
        tool.view = host_context_.view;  // A debugger opens the process's files by the paths that it knows.
        try {
          hung_ += output_of(tool) + "\n";
          break;
        } catch (const Error& error) {
          hung_ += failures.emplace_back(error.what()) + "\n";
        }
      }
    }
    if (!failures.empty()) throw Error(failures.front(), "stacks come from gdb, py-spy and dotnet-stack");
  }

  void end(const Ending& ending, bool keep) override {
    std::string text = std::move(hung_);
    // Otherwise a crash may be that of a later test in the same host.
    if (ending.outcome == Outcome::crashed || !ending.others_follow) text += take_crashes();
    if (keep && !text.empty()) write_file(folder_ / "stacks.txt", text);
  }

 private:
  std::string take_crashes() const {
    std::string text;
    std::error_code none;
    for (const fs::directory_entry& entry : fs::directory_iterator(crashes_in(host_context_.scratch), none)) {
      text += fmt::format("== process {}, as it crashed\n{}\n", entry.path().filename().string(), read_file(entry));
      fs::remove(entry);
    }
    return text;
  }

  const HostContext& host_context_;
  fs::path folder_;
  std::string hung_;
};

class Stacks final : public Collector {
 public:
  void prepare_host(StringMap& environment, const fs::path& scratch) override {
    environment.try_emplace("PYTHONFAULTHANDLER", "1");
    need_program("gdb", {environment}, "install it for the stacks of native code");
    Strings words = debugger();
    for (std::string& word : words) word = shell_quote(word);
    fs::create_directories(crashes_in(scratch));
    platform::run_on_crash(
        fmt::format("exec {} $PPID >{}/$PPID 2>&1", join(words, " "), shell_quote(crashes_in(scratch).string())),
        environment, scratch);
  }

  std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) override {
    return std::make_unique<StackRecording>(host_context, folder);
  }
};

}  // namespace

std::unique_ptr<Collector> stacks(const CollectorSettings& /*settings*/, const RunInfo& /*run_info*/) {
  return std::make_unique<Stacks>();
}

}  // namespace muster::collectors
