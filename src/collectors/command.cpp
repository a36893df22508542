#include <fmt/core.h>

#include "collectors/collector.h"
#include "collectors/user_commands.h"
#include "platform/helpers.h"

namespace muster::collectors {
namespace {

constexpr Seconds time_to_wind_up_s = 10;

struct Steps {
  std::string name;
  Strings start;
  Strings run;
  Strings stop;
};

class CommandRecording final : public Recording {
 public:
  CommandRecording(const Steps& steps, HostContext host_context, fs::path folder)
      : steps_(steps), host_context_(std::move(host_context)), folder_(std::move(folder)) {
    fs::create_directories(folder_);
    host_context_.environment["MUSTER_ARTIFACTS"] = folder_.string();
    if (!steps_.start.empty()) take_step("start", steps_.start, start_);
    if (steps_.run.empty()) return;
    platform::Command command = host_context_.command(steps_.run);
    command.output = log_for("run");  // Nobody empties a pipe while the test runs.
    running_.emplace(command);
  }

  void end(const Ending& ending, bool /*keep*/) override {
    const std::optional<platform::ExitStatus> early = running_ ? running_->status() : std::nullopt;
    if (running_) platform::interrupt(*running_, time_to_wind_up_s);
    host_context_.environment["MUSTER_OUTCOME"] = name_of(ending.outcome);
    if (!steps_.stop.empty()) take_step("stop", steps_.stop, stop_);
    start_.reset();
    for (const char* step : {"start", "run", "stop"}) {
      if (fs::exists(log_for(step)) && fs::is_empty(log_for(step))) fs::remove(log_for(step));
    }
    if (early && !early->succeeded()) throw Error(fmt::format("the run step of {} {}", steps_.name, describe(*early)));
  }

 private:
  fs::path log_for(std::string_view step) const { return folder_ / fmt::format("{}-{}.log", steps_.name, step); }

  void take_step(std::string_view step, const Strings& words, std::optional<platform::Script>& script) {
    script.emplace(host_context_.command(words), log_for(step));
    const std::optional<platform::ExitStatus> status = script->wait(steady_now() + tool_patience_s);
    if (status && status->succeeded()) return;
    throw Error(fmt::format("the {} step of {} {}\n{}", step, steps_.name,
                            status ? describe(*status) : "took over " + format_duration(tool_patience_s),
                            trim(script->output())));
  }

  const Steps& steps_;
  HostContext host_context_;
  fs::path folder_;
  std::optional<platform::Script> start_;
  std::optional<platform::Script> stop_;
  std::optional<platform::Process> running_;
};

class Command final : public Collector {
 public:
  Command(Steps steps, fs::path project) : steps_(std::move(steps)), project_(std::move(project)) {}

  bool must_be_on_time() const override { return true; }

  std::unique_ptr<Recording> begin(const HostContext& host_context, const fs::path& folder) override {
    return std::make_unique<CommandRecording>(steps_, HostContext{host_context.environment, project_}, folder);
  }

 private:
  Steps steps_;
  fs::path project_;
};

}  // namespace

std::unique_ptr<Collector> command(const CollectorSettings& settings, const RunInfo& run_info) {
  const auto step = [&](const char* name) { return localise_command(list_option_of(settings, name), run_info.paths); };
  return std::make_unique<Command>(
      Steps{replace_all(option_of(settings, "name", "command"), "/", "_"), step("start"), step("run"), step("stop")},
      run_info.host_context.directory);
}

}  // namespace muster::collectors
