#include "runners/pytest/lead.h"

#include <fmt/core.h>

#include <chrono>

#include "base/error.h"
#include "files/shipping/shipment.h"
#include "platform/conventions.h"
#include "runners/pytest/interpreter.h"
#include "runners/pytest/project/targets.h"
#include "runners/pytest/shim.h"

namespace muster::pytest {
namespace {

// Each costs a process until the run ends. A server for all is started by one of the first.
constexpr std::size_t most_workers_with_leftovers = 64;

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
  std::vector<TestCase> tests = lead_.collection->tests();
  for (TestCase& test : tests) {
    // The scheduler does this itself only for tests that any agent may run.
    if (context_.suite.isolation == Isolation::group && test.together.empty()) test.together = test.group;
  }
  return {.tests = std::move(tests),
          .one_at_a_time = true,
          .filtered = lead_.collection->is_filtered(),
          .empty_paths = lead_.collection->empty_paths()};
}

Started Lead::start_worker(const Slot& slot, Job& job) {
  Turn turn = take_turn(job);
  if (!turn) return never_started();
  // A second process might not get the port or the lock that the lead holds. With one slot it is not needed.
  const bool must_work_itself = traces_.holds_resource && slot.count == 1;
  if (must_work_itself && has_worked_) finish(false, job);
  if (!start(slot, job)) return {.failure = lead_.failure};
  if (!has_worked_ && (is_plain_pytest(slot) || (traces_.holds_resource && slot.count == 1)))
    return work_itself(slot, job);

  auto worker = std::make_shared<PythonProcess>(slot);
  if (!ask({"prepare", std::to_string(slot.index), worker->folder().string()}, job)) return {.failure = lead_.failure};
  journals_.push_back(worker->folder().string());

  const bool forbidden = platform::is_windows || has_worked_ || value_in(context_.suite.options, "fork") == "false";
  const std::string reason = why_not_fork(slot);
  if (!forbidden && reason.empty()) return fork_worker(std::move(worker), slot, turn, job);

  const bool has_drawn = traces_.has_drawn && !slot.environment.contains(unit_variable);
  const bool may_yet_fork = !forbidden && traces_.is_only_drawn && reason == traces_.hazard;
  const std::string unique = traces_.unique;
  const std::shared_ptr<const Collection> listed = lead_.collection;
  turn.unlock();
  Traces unused;
  Started fresh = collect("worker", std::move(worker), slot, job, unused);
  if (has_drawn && fresh.process && fresh.collection->fingerprint() != listed->fingerprint()) {
    if (std::optional<Collection> renamed = fresh.collection->named_like(*listed)) {
      fresh.collection = std::make_shared<const Collection>(std::move(*renamed));
    } else if (may_yet_fork && unique.empty()) {
      // The values were drawn as parameters, and not to be unique.
      end_worker(std::move(fresh), job);
      names_hold_draws_ = true;
      return start_worker(slot, job);
    } else if (may_yet_fork) {
      job.fail(fmt::format("the tests' ids differ between processes, and workers cannot be forked because {}", unique),
               "Give the drawn parameters fixed ids, or run with -j 1.");
    }
  }
  if (!forbidden) job.note("pytest workers start afresh and collect again, which is slower, because " + reason);
  return fresh;
}

Started Lead::fork_worker(std::shared_ptr<PythonProcess> worker, const Slot& slot, Turn& turn, Job& job) {
  Strings order{"fork", worker->folder().string()};
  for (const Strings& part : {worker->expect_fork(), changes_for(slot)}) {
    order.insert(order.end(), part.begin(), part.end());
  }
  if (!ask(order, job)) return {.failure = lead_.failure};
  has_forked_ = true;
  std::shared_ptr<const Collection> collection = lead_.collection;
  const bool shares_parameters = traces_.are_parameters && !names_hold_draws_;
  turn.unlock();
  if (!worker->next(job)) return {.failure = end_of(*worker)};
  return {std::move(worker), std::move(collection), {}, shares_parameters};
}

bool Lead::is_first_run(const std::string& test) {
  const std::scoped_lock lock(has_run_mutex_);
  const bool is_first = has_run_.insert(test).second;
  if (!is_first) has_repeated_a_test_ = true;
  return is_first;
}

void Lead::end_worker(Started worker, Job& job) {
  if (worker.process->has_finished()) return;
  Turn turn(mutex_);
  if (worker.process == lead_.process) {
    is_working_ = false;
    ask({"rest"}, job);
    return;
  }
  turn.unlock();
  worker.process->finish({"finish"}, job);
  turn.lock();
  if (worker.process->has_leftovers() && with_leftovers_.size() < most_workers_with_leftovers) {
    with_leftovers_.push_back(std::move(worker.process));
  }
}

void Lead::add_loss(std::string test, std::string how) {
  const Turn turn(mutex_);
  losses_.emplace_back(std::move(test), std::move(how));
  // The lead itself may have died, and what it left running must go at once.
  if (is_working_ && lead_.process && lead_.process->has_ended()) lead_ = {};
}

void Lead::close(Job& job) {
  const Turn turn(mutex_);
  finish(true, job);
  with_leftovers_.clear();
}

void Lead::combine(const std::vector<fs::path>& coverage, const Slot& slot, Job& job) {
  const Turn turn(mutex_);
  if (!start(slot, job)) {
    job.fail(fmt::format("pytest {} before it had combined the coverage", lead_.failure.how), lead_.failure.output);
    return;
  }
  Strings order{"combine", workspace()};
  for (const fs::path& file : coverage) order.push_back(file.string());
  if (ask(order, job)) std::exchange(lead_, {}).process->finish({"finish", "report", context_.artifacts.string()}, job);
}

/// Empty where the tests run in place.
std::string Lead::workspace() const { return context_.paths.locate({}).string(); }

/// With one slot at the desk, nothing calls for a second process or for xdist's ways.
bool Lead::is_plain_pytest(const Slot& slot) const {
  const Isolation isolation = context_.suite.isolation;
  return slot.count == 1 && !slot.repeats_tests && context_.paths.in_place() && isolation != Isolation::test &&
         isolation != Isolation::group;
}

Lead::Turn Lead::take_turn(Job& job) {
  // Another slot may hold it for the whole of a collection, and this one must still notice a cancellation.
  Turn turn(mutex_, std::defer_lock);
  while (!turn.try_lock_for(std::chrono::milliseconds(50)) && job.wait({}, 0)) continue;
  return turn;
}

Started Lead::collect(const std::string& role, std::shared_ptr<PythonProcess> process, const Slot& slot, Job& job,
                      Traces& traces) {
  const Suite& suite = context_.suite;
  platform::Command command = python_command(slot.launcher, suite, slot.environment);
  if (!takes_added_options(context_)) command.environment.erase("PYTEST_ADDOPTS");
  // Unbuffered, so that what a test printed before a crash is not lost with it.
  command.arguments.insert(command.arguments.end(), {"-u", install_shim(context_.cache).string()});
  // Paths come first, or a trailing `--cov` would take one.
  for (std::string& path : path_arguments(suite, context_.paths)) command.arguments.push_back(std::move(path));
  command.arguments.insert(command.arguments.end(), suite.arguments.begin(), suite.arguments.end());
  if (const auto paths = suite.options.find(left_out_option); paths != suite.options.end()) {
    write_file(process->folder() / "left-out", paths->second);
  }
  process->spawn(std::move(command));
  process->send({"start", role, process->folder().string(), (context_.cache / "pytest-modules").string(),
                 context_.paths.in_place() ? "local" : "agent", std::to_string(slot.count),
                 value_in(suite.options, seed_option).value_or("0"), has_started_.exchange(true) ? "again" : "first"});

  auto collection = std::make_shared<Collection>(context_.paths);
  while (const std::optional<Message> message = process->next(job)) {
    if (collection->add(*message)) continue;
    if (message->is("ready")) return {std::move(process), std::move(collection)};
    if (message->is("read")) traces.readers[message->text(0)] = message->text(1);
    if (message->is("drew")) {
      traces.has_drawn = true;
      traces.unique = message->text(0);
    }
    if (message->is("hazard")) {
      traces.hazard = message->text(0);
      traces.holds_resource = message->text(1) == "held";
      traces.are_parameters = message->text(1) == "parameters";
      traces.suits_one_fork = message->text(1) == "drawn";
      traces.is_only_drawn = traces.are_parameters || traces.suits_one_fork || message->text(1) == "owned";
    }
    if (message->is("unable")) {
      throw Unavailable(message->text(0), "Install pytest for it, or set the suite's `python` in muster.toml.");
    }
  }
  HostEnd failure = end_of(*process);
  failure.output = process->captured_output() + failure.output;
  return {.failure = std::move(failure)};
}

bool Lead::start(const Slot& slot, Job& job) {
  if (lead_.process && lead_.process->has_ended()) finish(false, job);
  if (lead_.process) return true;
  traces_ = {};
  has_worked_ = false;
  is_working_ = false;
  has_forked_ = false;
  environment_ = slot.environment;
  lead_ = collect(is_plain_pytest(slot) ? "sole" : "lead", std::make_shared<PythonProcess>(slot), slot, job, traces_);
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
  if (died) job.fail(fmt::format("pytest {} outside any test", lead_.failure.how), lead_.failure.output);
  return false;
}

Started Lead::work_itself(const Slot& slot, Job& job) {
  if (slot.environment != environment_) {
    finish(false, job);
    if (!start(slot, job)) return {.failure = lead_.failure};
  }
  has_worked_ = true;
  is_working_ = true;
  journals_.push_back(lead_.process->folder().string());
  lead_.process->send({"work"});
  if (!lead_.process->next(job)) return {.failure = end_of(*lead_.process)};
  return lead_;
}

std::string Lead::why_not_fork(const Slot& slot) const {
  for (const auto& [variable, reader] : traces_.readers) {
    if (value_in(environment_, variable) != value_in(slot.environment, variable)) {
      return fmt::format("{} read {} before any test ran", reader, variable);
    }
  }
  if (traces_.are_parameters && !has_repeated_a_test_) return "";
  if (traces_.suits_one_fork && !has_forked_ && !slot.environment.contains(unit_variable)) return "";
  return traces_.is_only_drawn && names_hold_draws_ ? "" : traces_.hazard;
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

/// Only the last lead's plugins are shown the whole session.
void Lead::finish(bool is_last, Job& job) {
  // Its host has accounted for the end of one that was running tests.
  if (is_working_ && lead_.process && lead_.process->has_ended()) lead_ = {};
  if (!lead_.process) return;
  const bool reports = is_last && !journals_.empty();
  if (reports) {
    Strings order{"gather"};
    order.insert(order.end(), journals_.begin(), journals_.end());
    if (!ask(order, job)) return;
    for (const auto& [test, how] : losses_) {
      const std::optional<std::size_t> position = lead_.collection->position_of(test);
      if (position && !ask({"lost", std::to_string(*position), how}, job)) return;
    }
    if (!context_.partial_result.empty() && !ask({"share", workspace(), context_.partial_result.string()}, job)) return;
  }
  std::exchange(lead_, {}).process->finish({"finish", reports ? "report" : "quietly", context_.artifacts.string()},
                                           job);
}

}  // namespace muster::pytest
