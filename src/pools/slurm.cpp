// Runs each agent as a Slurm batch job.

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"
#include "pools/engine.h"

namespace muster::pools {
namespace {

constexpr std::array ended_states{"BOOT_FAIL", "CANCELLED", "COMPLETED",     "COMPLETING", "DEADLINE",
                                  "FAILED",    "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED",  "TIMEOUT"};

/// A job, and so each of its tests, inherits sbatch's environment, so that gets none of the controller's secrets.
StringMap environment_for_slurm() {
  const Strings kept{"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "SLURM_CONF", "SLURM_CONF_SERVER"};
  StringMap environment = platform::environment();
  std::erase_if(environment, [&](const auto& variable) { return std::ranges::count(kept, variable.first) == 0; });
  return environment;
}

std::string call_slurm(Strings arguments, const std::string& input = {}, StringMap more = {}) {
  const platform::TemporaryFolder scratch;
  platform::Command command{
      std::move(arguments), {}, environment_for_slurm(), scratch.path() / "in", scratch.path() / "errors"};
  command.environment.merge(more);
  write_file(command.input, input);
  const platform::Completed done = platform::run_to_end(command, longest_engine_call_s);
  if (done.status.succeeded() && !done.timed_out) return done.output;
  const std::string errors(trim(read_file(command.errors)));
  if (!errors.empty()) throw Error(errors);
  throw Error(command.arguments.front() + " " + (done.timed_out ? "did not answer in time" : describe(done.status)));
}

/// Slurm keeps a job for some minutes after its end.
std::vector<Strings> read_queue(const std::string& name = {}) {
  Strings arguments{"squeue",     "--me",         "--all",
                    "--noheader", "--states=all", "--Format=State:|,exit_code:|,Name:|,Reason:"};
  if (!name.empty()) arguments.push_back("--name=" + name);
  std::vector<Strings> rows;
  for (const std::string& line : split(call_slurm(std::move(arguments)), '\n')) {
    if (Strings row = split(line, '|'); row.size() == 4) rows.push_back(std::move(row));
  }
  return rows;
}

class Slurm final : public Engine {
 public:
  explicit Slurm(const Settings& settings) : settings_(settings) {}

  void start(const std::string& name, const Strings& command, const std::string& token) override {
    Strings arguments{
        "sbatch",       "--nodes=1",          "--ntasks=1",
        "--chdir=/tmp", "--output=/dev/null", fmt::format("--cpus-per-task={}", std::ceil(settings_.cpus))};
    if (settings_.memory_mib > 0) arguments.push_back(fmt::format("--mem={}M", settings_.memory_mib));
    arguments.insert(arguments.end(), settings_.sbatch_options.begin(), settings_.sbatch_options.end());
    // The last of two options wins, and these are not the pool's to change.
    arguments.insert(arguments.end(), {"--job-name=" + name, "--export=ALL", "--no-requeue"});
    Strings words(command.size());
    std::ranges::transform(command, words.begin(), shell_quote);
    call_slurm(std::move(arguments), fmt::format("#!/bin/sh\nexec {}\n", join(words, " ")), {{"MUSTER_TOKEN", token}});
  }

  void stop(const std::string& name) override { call_slurm({"scancel", "--quiet", "--me", "--name=" + name}); }

  Jobs list() override {
    Jobs jobs;
    for (const Strings& row : read_queue())
      jobs[row[2]] = std::ranges::count(ended_states, row[0]) > 0 ? JobState::ended : JobState::live;
    return jobs;
  }

  std::string explain(const std::string& name) override {
    const std::vector<Strings> rows = read_queue(name);
    if (rows.empty() || rows[0][0] == "RUNNING") return {};
    const Strings& row = rows[0];
    std::string text = "its job is " + row[0];
    if (const std::string reason(trim(row[3])); reason != "None") text += ": " + reason;
    // This is a status as waitpid gives it.
    if (const auto code = static_cast<unsigned>(parse_number(row[1]).value_or(0)) >> 8U; code > 0)
      text += fmt::format(", exit code {}", code);
    return text;
  }

 private:
  const Settings& settings_;
};

}  // namespace

std::unique_ptr<Engine> slurm_engine(const Settings& settings) { return std::make_unique<Slurm>(settings); }

}  // namespace muster::pools
