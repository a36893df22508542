#include "runners/pytest/lead.h"

#include <fmt/core.h>

#include <chrono>

#include "base/error.h"
#include "platform/conventions.h"
#include "runners/pytest/interpreter.h"
#include "runners/pytest/shim.h"

namespace muster::pytest {
namespace {

HostEnd end_of(PythonProcess& process) { return {false, process.how_it_ended(), process.take_output()}; }

Started never_started() { return {.failure = {false, "was stopped before it started"}}; }

std::optional<std::string> value_in(const StringMap& values, const std::string& name) {
  const auto found = values.find(name);
  return found == values.end() ? std::nullopt : std::optional(found->second);
}

/// An agent's own PYTEST_ADDOPTS could drop tests that run at the desk.
bool takes_added_options(const SuiteContext& context) {
  return context.paths.in_place() || context.suite.environment.contains("PYTEST_ADDOPTS");
}

}  // namespace

Discovery Lead::discover(const Slot& slot, Job& job) {
  const Turn turn = take_turn(job);
  if (!turn) return {};
  if (!start(slot, job)) {
    job.fail(fmt::format("pytest {} before it had collected the tests", lead_.failure.how), lead_.failure.output);
    return {};
  }
  if (!value_in(slot.environment, "PYTEST_ADDOPTS").value_or("").empty()) {
    job.note(takes_added_options(context_) ? "PYTEST_ADDOPTS is set, and applies as it does to pytest itself"
                                           : "the agent's own PYTEST_ADDOPTS is ignored; set it in the suite's `env`");
  }
  for (const Collection::Gap& gap : lead_.collection->broken()) {
    job.fail(fmt::format("pytest could not collect {}", gap.name), gap.reason);
  }
  return {.tests = lead_.collection->tests(), .one_at_a_time = true, .filtered = lead_.collection->is_filtered()};
}

Started Lead::start_worker(const Slot& slot, Job& job) {
  Turn turn = take_turn(job);
  if (!turn) return never_started();
  if (!start(slot, job)) return {.failure = lead_.failure};
  if (traces_.holds_resource && slot.count == 1) return work_alone(slot, job);

  auto worker = std::make_unique<PythonProcess>(slot);
  if (!ask({"prepare", std::to_string(slot.index), worker->folder().string()}, job)) return {.failure = lead_.failure};

  const bool forbidden = platform::is_windows || value_in(context_.suite.options, "fork") == "false";
  if (const std::string reason = why_not_fork(slot); forbidden || !reason.empty()) {
    turn.unlock();
    if (!forbidden) job.note("pytest workers start afresh and collect again, which is slower, because " + reason);
    Traces unused;
    return collect("worker", std::move(worker), slot, job, unused);
  }

  Strings order{"fork", worker->folder().string()};
  for (const Strings& part : {worker->expect_fork(), changes_for(slot)}) {
    order.insert(order.end(), part.begin(), part.end());
  }
  if (!ask(order, job)) return {.failure = lead_.failure};
  std::shared_ptr<const Collection> collection = lead_.collection;
  turn.unlock();
  if (!worker->next(job)) return {.failure = end_of(*worker)};
  return {std::move(worker), std::move(collection)};
}

void Lead::count(Outcome outcome) {
  ++ran_;
  if (is_failure(outcome)) ++failed_;
}

void Lead::close(Job& job) {
  const Turn turn(mutex_);
  finish(job);
}

Lead::Turn Lead::take_turn(Job& job) {
  // Another slot may hold it for the whole of a collection, and this one must still notice a cancellation.
  Turn turn(mutex_, std::defer_lock);
  while (!turn.try_lock_for(std::chrono::milliseconds(50)) && job.wait({}, 0)) continue;
  return turn;
}

Started Lead::collect(const std::string& role, std::unique_ptr<PythonProcess> process, const Slot& slot, Job& job,
                      Traces& traces) const {
  const Suite& suite = context_.suite;
  platform::Command command = python_command(slot.launcher, suite, slot.environment);
  if (!takes_added_options(context_)) command.environment.erase("PYTEST_ADDOPTS");
  // Unbuffered, so that what a test printed before a crash is not lost with it.
  command.arguments.insert(command.arguments.end(), {"-u", install_shim(context_.cache).string()});
  // Without a path pytest follows the project's `testpaths`. It comes first, or a trailing `--cov` would take it.
  if (fs::path(suite.target) != fs::path(suite.directory)) command.arguments.push_back(suite.target);
  command.arguments.insert(command.arguments.end(), suite.arguments.begin(), suite.arguments.end());
  process->spawn(std::move(command));
  process->send({"start", role, process->folder().string(), (context_.cache / "pytest-modules").string(),
                 context_.paths.in_place() ? "local" : "agent", std::to_string(slot.count)});

  auto collection = std::make_shared<Collection>(context_.paths);
  while (const std::optional<Message> message = process->next(job)) {
    if (collection->add(*message)) continue;
    if (message->is("ready")) return {std::move(process), std::move(collection)};
    if (message->is("read")) traces.readers[message->text(0)] = message->text(1);
    if (message->is("hazard")) {
      traces.hazard = message->text(0);
      traces.holds_resource = message->number(1) != 0;
    }
    if (message->is("unable")) {
      throw Error(message->text(0), "Install pytest for it, or set the suite's `python` in muster.toml.");
    }
  }
  HostEnd failure = end_of(*process);
  failure.output = process->captured_output() + failure.output;
  return {.failure = std::move(failure)};
}

bool Lead::start(const Slot& slot, Job& job) {
  if (lead_.process && lead_.process->has_ended()) finish(job);
  if (lead_.process) return true;
  traces_ = {};
  environment_ = slot.environment;
  lead_ = collect("lead", std::make_unique<PythonProcess>(slot), slot, job, traces_);
  if (!lead_.process) return false;
  // What the lead prints from here on is about the end of its session.
  lead_.process->take_output();
  return true;
}

bool Lead::ask(const Strings& order, Job& job) {
  lead_.process->send(order);
  while (const std::optional<Message> message = lead_.process->next(job)) {
    if (message->is("done")) return true;
  }
  const bool died = !lead_.process->was_stopped();
  lead_ = {.failure = end_of(*lead_.process)};
  // Another will take its place, but the end of this one's session never comes.
  if (died) job.fail(fmt::format("pytest {} while it was starting a worker", lead_.failure.how), lead_.failure.output);
  return false;
}

/// A second process might not get the port or the lock that the lead holds. With one slot it is not needed.
Started Lead::work_alone(const Slot& slot, Job& job) {
  if (slot.environment != environment_) {
    finish(job);
    if (!start(slot, job)) return {.failure = lead_.failure};
  }
  Started worker = std::exchange(lead_, {});
  worker.process->send({"work"});
  if (!worker.process->next(job)) return {.failure = end_of(*worker.process)};
  return worker;
}

std::string Lead::why_not_fork(const Slot& slot) const {
  if (!traces_.hazard.empty()) return traces_.hazard;
  for (const auto& [variable, reader] : traces_.readers) {
    if (value_in(environment_, variable) != value_in(slot.environment, variable)) {
      return fmt::format("{} read {} before any test ran", reader, variable);
    }
  }
  return {};
}

/// NAME=VALUE for each variable to set, and NAME for each to remove.
Strings Lead::changes_for(const Slot& slot) const {
  Strings changes;
  for (const auto& [name, value] : slot.environment) {
    if (value_in(environment_, name) != value) changes.push_back(fmt::format("{}={}", name, value));
  }
  for (const auto& [name, value] : environment_) {
    if (!slot.environment.contains(name)) changes.push_back(name);
  }
  return changes;
}

void Lead::finish(Job& job) {
  if (const Started lead = std::exchange(lead_, {}); lead.process) {
    lead.process->finish({"finish", std::to_string(ran_), std::to_string(failed_), context_.artifacts.string()}, job);
  }
}

}  // namespace muster::pytest
