#include "runners/pytest/host.h"

#include <fmt/core.h>

#include <unordered_set>
#include <utility>

#include "base/keyboard.h"
#include "model/recorded_properties.h"
#include "runners/blame.h"
#include "runners/pytest/reports.h"
#include "runners/pytest/shim.h"
#include "runners/sanitizer_watch.h"

namespace muster::pytest {
namespace {

/// A line for the debugger, or nothing at the end of the input. The test's time limit starts again afterwards.
std::string ask_user(const std::string& prompt, Batch& batch, std::size_t index) {
  constexpr Seconds between_looks_s = 0.02;
  Keyboard::show(prompt);
  std::optional<std::string> line;
  do {
    batch.ended(index);
    line = Keyboard::take_line();
  } while (!line && batch.wait({}, between_looks_s));
  batch.started(index);
  return line.value_or("");
}

class WorkerHost : public Host {
 public:
  WorkerHost(Lead& lead, Slot slot) : lead_(lead), slot_(std::move(slot)) {}

  HostEnd run(Batch& batch) override {
    ran_in_this_batch_ = false;
    if (worker_.process && worker_.process->has_finished()) worker_ = {};
    if (!worker_.process && !start(batch)) return worker_.failure;
    while (const std::optional<std::size_t> index = batch.take_next()) {
      const TestCase& test = batch.test(*index);
      while (needs_new_process(test) || (worker_.shares_drawn_parameters && !lead_.is_first_run(test.name))) {
        close(batch);
        if (!start(batch)) return worker_.failure;
        batch.new_process();
      }
      compare_with_discovery(test, batch);
      last_position_ = listed_position(test);
      last_tie_ = test.together;
      if (!run_test(batch, *index)) return {false, worker_.process->how_it_ended(), worker_.process->take_output()};
    }
    return {};
  }

  bool persistent() const override { return true; }

  void close(Job& job) override {
    if (worker_.process) lead_.end_worker(std::exchange(worker_, {}), job);
  }

 private:
  bool needs_new_process(const TestCase& test) const {
    // pytest makes each item to be run once: a second time it would keep its instance and its fixtures' errors.
    if (has_run_.contains(test.name)) return true;
    // A test may count on the later ones not having run, as Django's do. A replay or a plan may ask for any order.
    const bool is_asked_for = !test.together.empty() && test.together == last_tie_;
    return !has_run_.empty() && listed_position(test) < last_position_ && !is_asked_for;
  }

  bool start(Job& job) {
    has_run_.clear();
    group_.reset();
    worker_ = lead_.start_worker(slot_, job);
    if (!worker_.process) return false;
    worker_.process->take_output();
    return true;
  }

  void compare_with_discovery(const TestCase& test, Job& job) {
    if (slot_.environment.contains(unit_variable)) return;
    if (listed_fingerprint(test) == worker_.collection->fingerprint() || std::exchange(reported_difference_, true))
      return;
    job.fail("a pytest worker collected other tests than were listed",
             "Make the tests, and their parameters' ids, the same in every process and on every machine.");
  }

  /// False if the worker has ended.
  bool run_test(Batch& batch, std::size_t index) {
    const std::string& name = batch.test(index).name;
    const std::optional<std::size_t> position = worker_.collection->position_of(name);
    if (!position) {
      batch.started(index);
      batch.finished(index, {.outcome = Outcome::failed, .message = worker_.collection->why_missing(name)});
      return true;
    }

    PythonProcess& process = *worker_.process;
    has_run_.insert(name);
    // In another group the worker first tears down the last one, and this test is not to blame for that.
    bool started = std::exchange(group_, batch.test(index).group) == batch.test(index).group;
    if (started) batch.started(index);
    process.send({"run", std::to_string(*position), started ? "quietly" : "announce"});
    Reports reports;
    const auto pass_on = [&](const std::string& output) {
      if (!output.empty()) batch.printed(index, output);
    };
    while (const std::optional<Message> message = process.next(batch)) {
      if (message->is("started")) {
        started = true;
        batch.started(index);
        process.send({"go"});
      } else if (message->is("printed")) {
        pass_on(message->text(0));
      } else if (message->is("report")) {
        reports.add(*message);
      } else if (message->is("subtest")) {
        batch.case_finished(index, reports.add_subtest(*message));
      } else if (message->is("property")) {
        pass_on(property_line({message->text(0), message->text(1)}));
      } else if (message->is("input")) {
        process.send({"typed", ask_user(process.take_output(), batch, index)});
      } else if (message->is("finished")) {
        pass_on(process.take_output());
        TestResult result = reports.result(*message);
        // pytest sets shared fixtures up at the start of the first test that needs them.
        batch.fixture_ran(unix_now() - message->number(0), message->number(1) + message->number(2));
        batch.finished(index, std::move(result));
        ran_in_this_batch_ = true;
        return true;
      }
    }

    if (started) lead_.add_loss(name, process.was_stopped() ? "was stopped" : process.how_it_ended());
    if (started) {
      if (!reports.failures().empty()) pass_on(reports.failures() + '\n');
      const std::string last_words = process.captured_output() + process.take_output();
      pass_on(last_words);
      SanitizerWatch sanitizers;
      sanitizers.add(last_words);
      sanitizers.report(batch);
    } else if (has_run_.size() > 1 && !ran_in_this_batch_) {
      // The agent would take this for a host that failed to start, and quietly try again.
      const std::string how = process.was_stopped() ? "hung" : process.how_it_ended();
      fail_outside_tests(batch, how, process.take_output());
    }
    return false;
  }

  Lead& lead_;
  Slot slot_;
  Started worker_;
  std::unordered_set<std::string> has_run_;
  bool ran_in_this_batch_ = false;
  bool reported_difference_ = false;
  std::optional<std::string> group_;
  std::size_t last_position_ = 0;
  std::string last_tie_;
};

}  // namespace

std::unique_ptr<Host> make_host(Lead& lead, const Slot& slot) { return std::make_unique<WorkerHost>(lead, slot); }

}  // namespace muster::pytest
