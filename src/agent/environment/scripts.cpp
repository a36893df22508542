#include "agent/environment/scripts.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <thread>

#include "agent/environment/shutdown.h"
#include "agent/run/awake_clock.h"
#include "base/crypto.h"
#include "base/error.h"
#include "platform/files.h"
#include "platform/mishaps.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr std::uintmax_t most_bytes_of_values = 1U << 20U;

fs::path pending_clean_ups_in(const AgentContext& agent_context) { return agent_context.folder / "clean-ups"; }
fs::path lock_for(fs::path promise) { return promise.replace_extension(".lock"); }

void forget(const fs::path& promise) {
  platform::remove_tree(promise);
  platform::remove_tree(lock_for(promise));
}

/// A bad line is never quoted, since values are often secrets.
void read_values(const fs::path& file, StringMap& values) {
  const Strings lines = split(replace_all(read_text_file(file, most_bytes_of_values), "\r\n", "\n"), '\n');
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const std::string& line = lines[index];
    if (trim(line).empty()) continue;
    const std::size_t equals = line.find('=');
    if (equals == 0 || equals == std::string::npos || line.find_first_of(" \t") < equals) {
      throw Error(fmt::format("line {} of MUSTER_VALUES is not NAME=value", index + 1));
    }
    values[line.substr(0, equals)] = line.substr(equals + 1);
  }
}

/// `deadline` is by `awake_now`.
std::optional<platform::ExitStatus> wait_for_script(platform::Script& script, Seconds deadline,
                                                    platform::NativeHandle stop) {
  if (deadline == never) return script.wait(never, stop);
  StopSignal over;
  const std::jthread timer([&](const std::stop_token& ended) {
    const std::stop_callback wake(ended, [&] { over.raise(); });
    wait_awake(over, {stop}, deadline, never);
    over.raise();
  });
  return script.wait(never, over.handle());
}

}  // namespace

ScriptPair::ScriptPair(ScriptOrder order, const AgentContext& agent_context, fs::path scratch)
    : order_(std::move(order)), agent_context_(agent_context), scratch_(std::move(scratch)) {}

void ScriptPair::record_pending_clean_up() {
  if (order_.scripts.cleanup.empty()) return;
  if (pending_.empty()) {
    platform::create_private_folder(pending_clean_ups_in(agent_context_));
    pending_ = pending_clean_ups_in(agent_context_) / fmt::format("{:.0f}-{}.promise", unix_now() * 1e6, random_hex(4));
    pending_lock_ = platform::try_lock(lock_for(pending_));
  }
  ScriptOrder stored = order_;
  for (auto& [name, value] : stored.variables) value = agent_context_.secrets.hide(value);
  platform::write_private_file(pending_, encode(stored));
}

std::optional<Problem> ScriptPair::run(const Strings& words, const std::string& step,
                                       std::optional<platform::Script>& script, platform::NativeHandle stop) {
  if (words.empty()) return std::nullopt;
  const std::string name = fmt::format("{}'s {}", order_.owner, step);
  try {
    fs::create_directories(scratch_ / "artifacts");
    write_file(scratch_ / "values", "");
    platform::Command command{words, order_.directory, agent_context_.environment};
    for (const auto& [variable, value] : order_.variables) command.environment[variable] = value;
    command.environment["MUSTER_ARTIFACTS"] = (scratch_ / "artifacts").string();
    command.environment["MUSTER_VALUES"] = (scratch_ / "values").string();
    const Seconds limit_s = order_.scripts.timeout_s;
    const Seconds deadline = limit_s > 0 ? awake_now() + limit_s : never;
    const Seconds began_at = steady_now();
    // One that starts after the agent's signal has had none.
    const bool may_be_signalled = !platform::is_terminating();
    const std::optional<platform::ExitStatus> status =
        wait_for_script(script.emplace(command, scratch_ / (step + ".log")), deadline, stop);
    left_processes_ = status && status->leaked;
    if (status && status->succeeded()) {
      if (!may_be_signalled || outlives(agent_context_, steady_now() - began_at)) return std::nullopt;
      return Problem{.message = name + " may have been cut short by SIGTERM", .output = script->output()};
    }
    const std::string unfinished = awake_now() < deadline ? "was stopped" : "took over " + format_duration(limit_s);
    return Problem{.message = name + " " + (status ? describe(*status) : unfinished), .output = script->output()};
  } catch (const Error& error) {
    return Problem{.message = fmt::format("{} could not start: {}", name, error.what()),
                   .output = error.hint().empty() ? "" : "hint: " + error.hint()};
  } catch (const std::exception& error) {
    return Problem{.message = fmt::format("{} could not start: {}", name, error.what())};
  }
}

std::optional<Problem> ScriptPair::set_up(const StopSignal& stop) {
  std::optional<Problem> problem = run(order_.scripts.setup, "set-up", set_up_, stop.handle());
  if (!set_up_) return problem;
  // Even after a failure, since the clean-up may need what was made before it.
  StringMap values;
  try {
    read_values(scratch_ / "values", values);
  } catch (const Error& error) {
    if (!problem) problem = Problem{.message = fmt::format("{}'s set-up failed: {}", order_.owner, error.what())};
  }
  take_values(std::move(values));
  return problem;
}

void ScriptPair::take_values(StringMap values) {
  values_ = std::move(values);
  for (const auto& [name, value] : values_) order_.variables[name] = value;
  if (!pending_.empty() && !values_.empty()) record_pending_clean_up();
}

std::optional<Problem> ScriptPair::clean_up() {
  std::optional<platform::Script> script;
  std::optional<Problem> problem = run(order_.scripts.cleanup, "clean-up", script, platform::no_handle);
  set_up_.reset();
  if (!pending_.empty()) forget(pending_);
  return problem;
}

Strings run_pending_clean_ups(const AgentContext& agent_context) {
  std::set<fs::path, std::greater<>> promises;
  std::error_code none;
  for (const fs::directory_entry& entry : fs::directory_iterator(pending_clean_ups_in(agent_context), none)) {
    if (entry.path().extension() == ".promise") promises.insert(entry.path());
  }
  Strings lines;
  for (const fs::path& promise : promises) {
    const std::optional<platform::Handle> lock = platform::try_lock(lock_for(promise));
    if (!lock) continue;  // Its run is alive.
    try {
      if (fs::exists(promise)) {
        const auto order = decode<ScriptOrder>(read_file(promise));
        const platform::TemporaryFolder scratch;
        const std::optional<Problem> problem = ScriptPair(order, agent_context, scratch.path()).clean_up();
        lines.push_back(problem ? fmt::format("after a killed run, {}\n{}", problem->message, trim(problem->output))
                                : fmt::format("ran {}'s clean-up, which a killed run had left", order.owner));
      }
    } catch (const Error& error) {
      lines.push_back(fmt::format("cannot clean up after a killed run: {}", error.what()));
    }
    forget(promise);
  }
  return lines;
}

}  // namespace muster
