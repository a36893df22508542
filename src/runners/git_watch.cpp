#include "runners/git_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>

#include "runners/framework.h"
#include "runners/git_trace.h"

namespace muster {
namespace {

/// For calls that no test's result has accounted for.
void report_rest(GitTrace& trace, Job& job, const char* when = "outside any test", const Strings& sources = {}) {
  const std::string call = trace.has_fruitless_calls() ? trace.fruitless_call(sources, false) : "";
  trace.clear();
  if (call.empty()) return;
  job.fail(fmt::format("`{}` found no repository {}; .git is never shipped, so run this suite locally", call, when),
           {});
}

/// A test's file, where its name begins with that.
std::string file_of(const TestCase& test) {
  return test.name.substr(0, std::min(test.name.find("::"), test.name.find(" > ")));
}

/// Git's log does not say which test called. So a call counts against each test that the host has in hand.
class WatchedBatch final : public Batch {
 public:
  WatchedBatch(Batch& batch, const Suite& suite, GitTrace& trace) : batch_(batch), suite_(suite), trace_(trace) {}

  std::optional<std::size_t> take_next() override {
    const std::optional<std::size_t> index = batch_.take_next();
    if (index) ++in_hand_;
    return index;
  }

  std::size_t add(TestCase test) override {
    ++in_hand_;
    return batch_.add(std::move(test));
  }

  void withdraw(std::size_t index) override {
    --in_hand_;
    batch_.withdraw(index);
  }

  void case_finished(std::size_t index, const CaseResult& result) override {
    const std::optional<TestResult> unproven = doubt(index, result.outcome);
    has_unproven_case_[index] |= unproven.has_value();
    if (!unproven) return batch_.case_finished(index, result);
    batch_.case_finished(index, {result.name, unproven->outcome, result.duration_s, unproven->message, result.output});
  }

  void finished(std::size_t index, TestResult result) override {
    const auto cases = has_unproven_case_.extract(index);
    if (std::optional<TestResult> unproven = doubt(index, result.outcome)) {
      // Its cases are counted in its place.
      if (cases && !cases.mapped()) fail(test(index).name + ": " + unproven->message, {});
      result = std::move(*unproven);
    }
    const bool was_alone = is_alone();
    has_company_ = --in_hand_ > 0;
    // A failure may be forgiven, so it accounts only for its own calls.
    if (!has_company_ && (std::exchange(has_doubted_, false) || was_alone)) trace_.clear();
    batch_.finished(index, std::move(result));
  }

  bool wait(platform::Handles handles, Seconds at_most) override { return batch_.wait(std::move(handles), at_most); }
  void fail(std::string message, std::string output) override { batch_.fail(std::move(message), std::move(output)); }
  void note(std::string message) override { batch_.note(std::move(message)); }
  const TestCase& test(std::size_t index) const override { return batch_.test(index); }
  Seconds time_limit_s(std::size_t index) const override { return batch_.time_limit_s(index); }
  unsigned slots() const override { return batch_.slots(); }
  void started(std::size_t index) override { batch_.started(index); }
  void printed(std::size_t index, std::string_view bytes) override { batch_.printed(index, bytes); }
  void attach(std::optional<std::size_t> index, const fs::path& file) override { batch_.attach(index, file); }
  void ended(std::size_t index) override { batch_.ended(index); }
  void fixture_ran(Seconds started_at, Seconds duration_s) override { batch_.fixture_ran(started_at, duration_s); }
  void heard_from_host() override { batch_.heard_from_host(); }
  void new_process() override { batch_.new_process(); }
  void doubt_exit_status() override { batch_.doubt_exit_status(); }

 private:
  bool is_alone() const { return in_hand_ <= 1 && !has_company_; }

  std::optional<TestResult> doubt(std::size_t index, Outcome outcome) {
    if (!trace_.has_fruitless_calls() || (outcome != Outcome::passed && outcome != Outcome::skipped))
      return std::nullopt;
    const std::string call = call_of(test(index));
    if (call.empty()) return std::nullopt;
    has_doubted_ = true;
    TestResult unproven = unproven_without_repository(call, outcome);
    if (!is_alone()) unproven.message += "\nhint: another test of its process may have called git; try --isolate test";
    return unproven;
  }

  std::string call_of(const TestCase& test) const {
    std::string command = test.selector + " " + join(suite_.arguments, " ");
    std::ranges::replace_if(command, [](unsigned char c) { return c < ' ' || c == '='; }, ' ');
    const bool is_compiled = contains(" cargo catch2 doctest dotnet go googletest ", " " + suite_.runner + " ");
    return trace_.fruitless_call({command, suite_.runner == "command" ? "" : file_of(test)}, is_compiled);
  }

  Batch& batch_;
  const Suite& suite_;
  GitTrace& trace_;
  std::ptrdiff_t in_hand_ = 0;
  bool has_company_ = false;
  bool has_doubted_ = false;
  std::map<std::size_t, bool> has_unproven_case_;  ///< For the tests that have reported cases.
};

class WatchedHost final : public Host {
 public:
  WatchedHost(Runner& runner, const Suite& suite, const Slot& slot, GitTrace& trace)
      : suite_(suite), trace_(trace), slot_(trace.logging(slot)), host_(runner.open_host(slot_)) {}

  HostEnd run(Batch& batch) override {
    WatchedBatch watched(batch, suite_, trace_);
    HostEnd end = host_->run(watched);
    // The tests of a host that died run again, or have failed.
    if (!end.orderly && trace_.has_fruitless_calls()) trace_.clear();
    report_rest(trace_, batch);
    return end;
  }

  void close(Job& job) override {
    host_->close(job);
    report_rest(trace_, job);
  }

  bool persistent() const override { return host_->persistent(); }
  std::size_t most_tests_in_a_process() const override { return host_->most_tests_in_a_process(); }

 private:
  const Suite& suite_;
  GitTrace& trace_;
  Slot slot_;
  std::unique_ptr<Host> host_;
};

class WatchedRunner final : public Runner {
 public:
  explicit WatchedRunner(SuiteContext context)
      : context_(std::move(context)), runner_(framework_named(context_.suite.runner).make_runner(context_)) {}

  Discovery discover(const Slot& slot, Job& job) override {
    return checked(runner_->discover(trace_of(slot).logging(slot), job), slot, job);
  }

  Discovery discover_rest(const Slot& slot, Job& job, const Strings& finished) override {
    return checked(runner_->discover_rest(trace_of(slot).logging(slot), job, finished), slot, job);
  }

  std::optional<Constraints> offer_unlisted_run(const Slot& slot) override {
    return runner_->offer_unlisted_run(trace_of(slot).logging(slot));
  }

  HostEnd run_unlisted(const Slot& slot, Batch& batch) override {
    GitTrace& trace = trace_of(slot);
    WatchedBatch watched(batch, context_.suite, trace);
    HostEnd end = runner_->run_unlisted(trace.logging(slot), watched);
    report_rest(trace, batch);
    return end;
  }

  std::unique_ptr<Host> open_host(const Slot& slot) override {
    return std::make_unique<WatchedHost>(*runner_, context_.suite, slot, trace_of(slot));
  }

  void close(Job& job) override {
    runner_->close(job);
    for (auto& [scratch, trace] : traces_) report_rest(trace, job);
  }

  void combine(const std::vector<fs::path>& partial_results, const Slot& slot, Job& job) override {
    runner_->combine(partial_results, slot, job);
  }

 private:
  GitTrace& trace_of(const Slot& slot) {
    const std::scoped_lock lock(mutex_);
    return traces_.try_emplace(slot.scratch, context_, slot).first->second;
  }

  Discovery checked(Discovery discovery, const Slot& slot, Job& job) {
    GitTrace& trace = trace_of(slot);
    if (!trace.has_fruitless_calls()) return discovery;
    std::set<std::string> files;
    for (const TestCase& test : discovery.tests) files.insert(file_of(test));
    report_rest(trace, job, "while the tests were listed", {files.begin(), files.end()});
    return discovery;
  }

  SuiteContext context_;
  std::mutex mutex_;
  std::map<fs::path, GitTrace> traces_;
  std::unique_ptr<Runner> runner_;
};

}  // namespace

std::unique_ptr<Runner> make_runner_watching_git(SuiteContext context) {
  if (has_left_a_repository(context.suite)) return std::make_unique<WatchedRunner>(std::move(context));
  const auto make_own = framework_named(context.suite.runner).make_runner;
  return make_own(std::move(context));
}

}  // namespace muster
