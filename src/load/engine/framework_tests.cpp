#include "load/engine/framework_tests.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "runners/framework.h"
#include "runners/host_variables.h"

namespace muster::load {
namespace {

constexpr Seconds limit_outside_tests_s = 300;
constexpr std::size_t longest_cause = 200;

std::string first_line(std::string_view text) {
  text = trim(text);
  return printable_line(text.substr(0, std::min(text.find('\n'), longest_cause)));
}

/// A batch of one test, or with none a job such as discovery.
class SingleTestBatch final : public Batch {
 public:
  explicit SingleTestBatch(const TestCase* test = nullptr, Seconds timeout_s = 0,
                           const platform::Flag* aborted = nullptr)
      : test_(test), timeout_s_(timeout_s > 0 ? timeout_s : never), aborted_(aborted) {}

  bool wait(platform::Handles handles, Seconds at_most) override {
    const platform::NativeHandle flag = aborted_ != nullptr ? aborted_->handle() : platform::no_handle;
    handles.push_back(flag);
    platform::wait_for_any(handles, std::min(deadline_, steady_now() + at_most));
    if (platform::wait_for_any({flag}, 0)) stopped_because_ = "still running when the run ended";
    if (steady_now() >= deadline_) stopped_because_ = "timed out";
    return stopped_because_.empty();
  }
  void fail(std::string message, std::string output) override {
    failures.push_back(std::string(trim(message + "\n" + output)));
  }
  void note(std::string /*message*/) override {}

  std::optional<std::size_t> take_next() override {
    return std::exchange(taken_, true) ? std::nullopt : std::optional<std::size_t>(0);
  }
  const TestCase& test(std::size_t /*index*/) const override { return *test_; }
  unsigned slots() const override { return 1; }
  void started(std::size_t /*index*/) override {
    started_at_ = steady_now();
    deadline_ = *started_at_ + timeout_s_;
  }
  void ended(std::size_t /*index*/) override {
    if (started_at_) measured_s_ += steady_now() - *std::exchange(started_at_, std::nullopt);
    deadline_ = steady_now() + limit_outside_tests_s;
  }
  void finished(std::size_t index, TestResult result) override {
    ended(index);
    if (!result_ || outweighs(result.outcome, result_->outcome)) result_ = std::move(result);
  }

  // A load run keeps figures, not each execution's output.
  void printed(std::size_t /*index*/, std::string_view /*bytes*/) override {}
  void attach(std::optional<std::size_t> /*index*/, const fs::path& /*file*/) override {}
  void new_process() override {}

  Execution outcome(const HostEnd& end) {
    const bool began = result_ || started_at_ || measured_s_ > 0;
    ended(0);
    // Frameworks that count whole milliseconds report 0 for a quick test.
    Execution execution{began, result_ && result_->duration_s > 0 ? *result_->duration_s : measured_s_};
    if (!stopped_because_.empty() && !result_) {
      execution.error = stopped_because_;
      execution.timed_out = true;
    } else if (!result_) {
      execution.error = end.orderly ? "the framework gave no result" : first_line("the test's host " + end.how);
    } else if (result_->outcome != Outcome::passed) {
      execution.error = first_line(fmt::format("{}: {}", name_of(result_->outcome), trim(result_->message)));
    } else if (!failures.empty()) {
      execution.error = first_line(failures.front());
    }
    return execution;
  }

  Strings failures;

 private:
  const TestCase* test_;
  Seconds timeout_s_;
  const platform::Flag* aborted_;
  Seconds deadline_ = steady_now() + limit_outside_tests_s;
  std::optional<Seconds> started_at_;
  Seconds measured_s_ = 0;
  std::optional<TestResult> result_;
  std::string stopped_because_;
  bool taken_ = false;
};

}  // namespace

FrameworkTests::FrameworkTests(const Resources& resources) : resources_(resources) {
  if (!resources.job().self().role.empty()) return;
  for (const Scenario& scenario : resources.job().plan.scenarios) {
    users_ += scenario.users;
    for_each_test(scenario, [&](const Test& test) {
      if (!test.target.empty()) found_.emplace(&test, find(test));
    });
  }
}

Slot FrameworkTests::slot_for(std::uint32_t suite, unsigned user) const {
  const WorkerJob& job = resources_.job();
  Slot slot{direct_launcher(),
            user,
            users_,
            job.suites.at(suite).environment,
            fs::path(job.scratch) / fmt::format("{}-{}", suite, user),
            true};
  fs::create_directories(slot.scratch / "artifacts");
  add_host_variables(slot, 1, slot.scratch / "artifacts");
  return slot;
}

const FrameworkTests::OpenSuite& FrameworkTests::open(std::uint32_t suite) {
  OpenSuite& opened = suites_[suite];
  if (opened.runner) return opened;
  Suite planned = resources_.job().suites.at(suite).suite;
  planned.options["spread"] = "true";  // For .NET: each user has a host of its own.
  opened.runner = framework_named(planned.runner)
                      .make_runner({planned, resources_.paths(), resources_.job().cache, resources_.job().scratch});
  SingleTestBatch discovery;
  opened.tests = planned.tests.empty() ? opened.runner->discover(slot_for(suite, 0), discovery).tests : planned.tests;
  if (!discovery.failures.empty()) throw Error(fmt::format("{}: {}", planned.name, discovery.failures.front()));
  return opened;
}

FrameworkTests::Found FrameworkTests::find(const Test& test) {
  std::vector<Found> matches;
  Strings names;
  for (const std::uint32_t suite : test.suites) {
    for (const TestCase& candidate : open(suite).tests) {
      if (candidate.name == test.name) return {suite, candidate};
      // A .loadtest knows a test by its method's name alone.
      if (candidate.name.ends_with("." + test.name) || candidate.name.ends_with("::" + test.name)) {
        matches.push_back({suite, candidate});
      }
      names.push_back(candidate.name);
    }
  }
  if (matches.size() == 1) return matches.front();
  if (matches.empty()) {
    const std::string near = suggestion(test.name, names);
    throw Error(fmt::format("{}: there is no test \"{}\" in {}", test.place, test.name, test.target),
                near.ends_with('?') ? near : "`muster list` shows its tests");
  }
  throw Error(fmt::format("{}: several tests are called \"{}\"", test.place, test.name),
              "give its whole name, such as " + matches.front().test.name);
}

std::unique_ptr<UserHosts> FrameworkTests::new_hosts() {
  return std::make_unique<UserHosts>(*this, users_with_hosts_++);
}

void FrameworkTests::closing_failed(const Strings& failures) {
  const std::scoped_lock lock(failures_mutex_);
  failures_.insert(failures_.end(), failures.begin(), failures.end());
}

Strings FrameworkTests::close() {
  SingleTestBatch closing;
  for (const auto& [index, suite] : suites_) suite.runner->close(closing);
  closing_failed(closing.failures);
  return failures_;
}

UserHosts::UserHosts(FrameworkTests& tests, unsigned index)
    : tests_(tests), index_(index), thread_([this](const std::stop_token& stop) { serve(stop); }) {}

UserHosts::~UserHosts() {
  if (busy_) abort();
}

void UserHosts::run(const Test& test, std::function<void(const Execution&)> done) {
  const std::scoped_lock lock(mutex_);
  busy_ = true;
  next_ = &test;
  done_ = std::move(done);
  asked_.notify_one();
}

Execution UserHosts::execute(const Test& test) {
  const FrameworkTests::Found& found = tests_.found_.at(&test);
  std::unique_ptr<Host>& host = hosts_[found.suite];
  try {
    if (!host) host = tests_.suites_.at(found.suite).runner->open_host(tests_.slot_for(found.suite, index_));
    SingleTestBatch batch(&found.test, tests_.resources_.job().suites[found.suite].suite.timeout_s, &aborted_);
    const HostEnd end = host->run(batch);
    if (!end.orderly) host.reset();
    return batch.outcome(end);
  } catch (const std::exception& error) {
    host.reset();
    return {.error = first_line(error.what())};
  }
}

void UserHosts::serve(const std::stop_token& stop) {
  for (std::unique_lock lock(mutex_); asked_.wait(lock, stop, [&] { return next_ != nullptr; }); lock.lock()) {
    const Test& test = *std::exchange(next_, nullptr);
    const auto done = std::move(done_);
    lock.unlock();
    const Execution execution = execute(test);
    busy_ = false;
    done(execution);
  }
  SingleTestBatch closing(nullptr, 0, &aborted_);
  for (const auto& [suite, host] : hosts_) {
    try {
      if (host) host->close(closing);
    } catch (const std::exception& error) {
      closing.fail(error.what(), {});
    }
  }
  tests_.closing_failed(closing.failures);
}

}  // namespace muster::load
