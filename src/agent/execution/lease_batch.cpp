#include "agent/execution/lease_batch.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/environment/desk_paths.h"
#include "agent/execution/test_recorder.h"
#include "agent/run/awake_clock.h"
#include "agent/run/side_job.h"
#include "model/native_order.h"
#include "platform/mishaps.h"
#include "runners/blame.h"
#include "runners/desk_programs.h"
#include "runners/git_trace.h"
#include "runners/left_behind.h"

namespace muster {
namespace {

constexpr int most_fruitless_rounds = 3;

TestResult timed_out(const LeasedTest& test) {
  return {.outcome = Outcome::timed_out, .message = "timed out after " + format_duration(test.timeout_s)};
}

bool needs_own_processes_for_order(const Suite& suite, const Lease& lease) {
  if (suite.order.empty()) return false;
  // The others run what they are given in their own order.
  const bool follows_any_order = suite.runner == "pytest" || suite.runner == "dotnet";
  return suite.isolation == Isolation::test ||
         (!follows_any_order && lease.tests.front().test.together == reordered_chain);
}

/// A skip proves nothing if its reason is a file or a repository that stayed at the desk. Nothing for any other.
std::optional<TestResult> doubt_skip(const std::string& reason, const LiveSuite& live) {
  for (const std::string& line : split(reason, '\n')) {
    if (has_left_a_repository(live.suite) && tells_of_missing_repository(line))
      return unproven_without_repository("git", Outcome::skipped);
    const std::string path = left_behind_file_in(line, live.left_behind, live.suite, live.paths);
    if (!path.empty()) return unproven_without(path, Outcome::skipped);
  }
  return std::nullopt;
}

}  // namespace

bool LeaseBatch::run_unlisted() {
  host_slot_.suite.ran_unlisted.emplace();
  round_ = {};
  last_event_at_ = awake_now();
  phases_.emplace(run_.reporter(), host_slot_);
  const HostEnd end = host_slot_.suite.runner->run_unlisted(host_slot_.slot, *this);
  phases_->process_ended(unix_now());
  const bool stalled = round_.expired_at >= last_event_at_;
  if (!control_.is_stopped() && !blame_running_tests(end) && stalled) fail_outside_tests(*this, "hung", end.output);
  const bool ended_by_itself = !round_.expired_at && !control_.is_stopped();
  run_.hosts().process_ended(host_slot_, ended_by_itself);
  run_.hosts().send_artifacts(host_slot_);
  return end.orderly && ended_by_itself;
}

void LeaseBatch::run_tests(LeaseEnded& ended) {
  const Isolation isolation = host_slot_.suite.suite.isolation;
  const bool isolated = isolation == Isolation::test || isolation == Isolation::group;
  while (!queue_.empty() && !control_.is_stopped()) {
    if (!host_slot_.host) host_slot_.host = host_slot_.suite.runner->open_host(host_slot_.slot);
    // After a host that ran nothing, one unit at a time shows whether a test or the whole suite is at fault.
    round_ = {.exclusive = isolated || fruitless_rounds_ > 0 ||
                           (host_slot_.recorder && host_slot_.recorder->needs_tests_singly()),
              .single = needs_own_processes_for_order(host_slot_.suite.suite, lease_)};
    last_event_at_ = awake_now();
    phases_.emplace(run_.reporter(), host_slot_);
    const HostEnd end = host_slot_.host->run(*this);
    if (!host_slot_.host->persistent()) phases_->process_ended(unix_now());
    const bool orderly = end.orderly && !round_.expired_at && !control_.is_stopped();
    if (round_.finished > 0) fruitless_rounds_ = 0;

    bool able = true;
    if (orderly && !round_.taken.empty()) {
      for (const std::size_t index : unfinished()) {
        finished(index, {.message = "its framework listed it, but gave no result for it"});
      }
    } else if (!control_.is_stopped() && order_broken_by_.empty() && !blame_running_tests(end)) {
      able = blame_host(end);
    }
    // A process that died never tore down. Tests in a given order cannot be run again without the one that killed it.
    const bool is_proof = end.orderly || (!host_slot_.suite.suite.order.empty() && order_broken_by_.empty());
    if (!orderly || !host_slot_.host->persistent())
      run_.hosts().process_ended(host_slot_, is_proof && !round_.expired_at && !control_.is_stopped());
    end_recording(end);
    requeue();
    if (!order_broken_by_.empty()) give_up_order();
    if (!orderly || (isolated && host_slot_.host->persistent())) {
      run_.hosts().close(host_slot_, orderly);
    } else {
      run_.hosts().send_artifacts(host_slot_);
    }
    if (!able) {
      ended.unable = round_.expired_at ? "the test host hung before running any test"
                                       : fmt::format("the test host {} before running any test, {} times",
                                                     end.orderly ? "ended" : end.how, most_fruitless_rounds);
      ended.output = Capture::ends_of(end.output);
      return;
    }
  }
  if (failed_start_ && !control_.is_stopped())
    fail("the test host " + failed_start_->how + " before running any test, but not when it was started again",
         failed_start_->output);
}

std::vector<std::size_t> LeaseBatch::unfinished() const {
  std::vector<std::size_t> indexes = round_.taken;
  std::erase_if(indexes, [&](std::size_t index) { return entries_[index].state == State::done; });
  return indexes;
}

/// False if no test was running.
bool LeaseBatch::blame_running_tests(const HostEnd& end) {
  if (running_.empty()) return false;
  const std::map<std::size_t, Running> suspects = running_;
  for (const auto& [index, running] : suspects) {
    if (round_.expired_at) {
      if (running.deadline > *round_.expired_at) continue;
      finished(index, timed_out(lease_.tests[index]));
    } else if (suspects.size() == 1 || entries_[index].alone) {
      blame_for_crash(*this, index, end.how, end.output);
    } else {
      entries_[index].alone = true;
    }
  }
  return true;
}

/// The host ended outside any test. False if this agent should give the suite up.
bool LeaseBatch::blame_host(const HostEnd& end) {
  const std::string how = round_.expired_at ? "hung" : end.how;
  if (round_.finished > 0) {
    // A test may have ended in the moment between its limit and the kill.
    const bool stalled = round_.expired_at && *round_.expired_at >= last_event_at_;
    if (stalled || !round_.expired_at) fail_outside_tests(*this, how, end.output);
    return true;
  }
  if (!end.orderly && !failed_start_) failed_start_ = end;
  if (++fruitless_rounds_ < most_fruitless_rounds && !round_.expired_at) return true;
  if (!host_slot_.suite.has_run_a_test || round_.taken.empty()) return false;
  for (const std::size_t index : unfinished()) {
    if (lease_.tests[index].unit != lease_.tests[round_.taken.front()].unit) break;
    printed(index, end.output);
    finished(index, {.outcome = round_.expired_at ? Outcome::timed_out : Outcome::crashed,
                     .message = fmt::format("the process {} while setting this test up", how)});
  }
  fruitless_rounds_ = 0;
  failed_start_.reset();
  return true;
}

void LeaseBatch::requeue() {
  const std::vector<std::size_t> indexes = unfinished();
  running_.clear();
  outputs_.clear();
  cases_.clear();
  for (const std::size_t index : indexes) entries_[index].state = State::waiting;
  queue_.put_back(indexes);
}

/// A recording that no test has claimed shows what the host did outside them.
void LeaseBatch::end_recording(const HostEnd& end) {
  if (!host_slot_.recorder) return;
  const bool broke = (!end.orderly || round_.expired_at) && !control_.is_stopped() && order_broken_by_.empty();
  host_slot_.recorder->end(std::nullopt, {round_.started_at, broke ? Outcome::crashed : Outcome::not_run},
                           host_slot_.tray);
}

void LeaseBatch::record(std::size_t index, const Attempt& attempt) {
  // What was taken before a kill is for the test that hung, not for one whose result came late.
  if (!host_slot_.recorder || (round_.expired_at && !is_failure(attempt.outcome))) return;
  const bool others_follow = round_.finished < round_.taken.size();
  host_slot_.recorder->end(lease_.tests[index].id, {attempt.started_at, attempt.outcome, others_follow},
                           host_slot_.tray);
  if (others_follow && !round_.expired_at) host_slot_.recorder->begin();
}

void LeaseBatch::give_up_order() {
  const std::deque<std::size_t> left = queue_.take_all();
  const std::string reason = "the order ends at " + order_broken_by_ + ", which did not pass";
  if (!left.empty()) note(reason);
  for (const std::size_t index : left) {
    entries_[index].state = State::done;
    run_.outbox().add(TestEnded{lease_.id, lease_.tests[index].id, {.message = reason, .slot = host_slot_.slot.index}});
  }
}

std::optional<std::size_t> LeaseBatch::take_next() {
  if (control_.is_stopped() || round_.expired_at || !order_broken_by_.empty()) return std::nullopt;
  const std::optional<std::size_t> index = queue_.take_if([&](std::size_t next) { return may_join_round(next); });
  if (!index) return std::nullopt;
  entries_[*index].state = State::taken;
  round_.taken.push_back(*index);
  if (host_slot_.recorder) {
    host_slot_.recorder->begin();
    last_event_at_ = awake_now();
  }
  return index;
}

bool LeaseBatch::may_join_round(std::size_t index) const {
  if (round_.taken.empty()) return true;
  if (round_.single || entries_[index].alone || entries_[round_.taken.front()].alone) return false;
  const bool is_full = round_.exclusive || round_.taken.size() >= host_slot_.host->most_tests_in_a_process();
  return !is_full || lease_.tests[index].unit == lease_.tests[round_.taken.back()].unit;
}

Seconds LeaseBatch::deadline() const {
  if (running_.empty()) return last_event_at_ + limit_outside_tests(host_slot_.suite.suite);
  return std::ranges::min_element(running_, {}, [](const auto& entry) { return entry.second.deadline; })
      ->second.deadline;
}

bool LeaseBatch::wait(platform::Handles handles, Seconds at_most) {
  if (!order_broken_by_.empty() && round_.finished < round_.taken.size()) return false;
  if (round_.expired_at || !wait_awake(control_.signal(), std::move(handles), deadline(), at_most)) return false;
  const Seconds now = awake_now();
  if (now < deadline()) return true;
  round_.expired_at = now;
  round_.killed_at = steady_now();
  if (host_slot_.recorder) host_slot_.recorder->before_kill();
  return false;
}

void LeaseBatch::fail(std::string message, std::string output) {
  if (control_.is_excused({unix_now() - round_.started_at, true, message, output})) return;
  run_.reporter().report_of_host({Severity::failure, host_slot_.suite.suite.name, Capture::ends_of(std::move(message)),
                                  Capture::ends_of(std::move(output))});
}

void LeaseBatch::note(std::string message) {
  run_.reporter().report_of_host({Severity::note, host_slot_.suite.suite.name, std::move(message)});
}

Seconds LeaseBatch::time_limit_s(std::size_t index) const {
  const Seconds limit_s = lease_.tests.at(index).timeout_s;
  return limit_s > 0 ? limit_s : never;
}

void LeaseBatch::started(std::size_t index) {
  if (entries_.at(index).state != State::taken) return;
  if (running_.empty() && round_.finished + 1 == round_.taken.size() && host_slot_.host->persistent())
    host_slot_.tray.attach_new_files();
  entries_[index].state = State::running;
  last_event_at_ = awake_now();
  const LeasedTest& leased = lease_.tests[index];
  running_[index] = {steady_now(), unix_now(), last_event_at_ + time_limit_s(index)};
  host_slot_.suite.has_run_a_test = true;
  phases_->test_started(running_[index].started_at);
  run_.outbox().add(TestStarted{lease_.id, leased.id, lease_.runs_unlisted ? leased.test.name : ""});
}

void LeaseBatch::printed(std::size_t index, std::string_view bytes) {
  if (!bytes.empty() && entries_.at(index).state != State::done) outputs_[index].append(bytes);
}

void LeaseBatch::attach(std::optional<std::size_t> index, const fs::path& file) {
  host_slot_.tray.attach(index ? std::optional(lease_.tests.at(*index).id) : std::nullopt,
                         host_slot_.slot.launcher.path_outside(file), file.filename());
}

void LeaseBatch::ended(std::size_t index) {
  if (running_.erase(index) > 0) entries_[index].state = State::taken;
  last_event_at_ = awake_now();
}

void LeaseBatch::case_finished(std::size_t index, const CaseResult& result) {
  const State state = entries_.at(index).state;
  if (state == State::taken || state == State::running) {
    cases_[index].add(test(index), result);
    if (result.outcome != Outcome::skipped) return;
    if (const std::optional<TestResult> unproven = doubt_skip(result.message, host_slot_.suite)) {
      run_.reporter().report_of_host(
          {Severity::incomplete, host_slot_.suite.suite.name,
           test(index).name + test(index).case_separator + result.name + ": " + unproven->message});
    }
  } else if (is_failure(result.outcome)) {
    fail(fmt::format("{} failed after {} had its result", result.name, test(index).name), result.message);
  }
}

void LeaseBatch::finished(std::size_t index, TestResult result) {
  Entry& entry = entries_.at(index);
  const LeasedTest& leased = lease_.tests[index];
  // The host was on its way to being stopped, so what it says of later tests means nothing.
  if (!order_broken_by_.empty() && entry.state != State::done) return;
  if (entry.state == State::done || entry.state == State::waiting) {
    if (is_failure(result.outcome)) fail(leased.test.name + " failed apart from its result", std::move(result.message));
    return;
  }
  const Seconds ended_at = steady_now();
  std::string output;
  if (const auto captured = outputs_.extract(index)) output = captured.mapped().take();
  CaseList cases;
  if (auto gathered = cases_.extract(index)) cases = std::move(gathered.mapped());
  if (is_failure(cases.outcome())) result.outcome = weightier(result.outcome, Outcome::failed);
  if (std::string trouble = host_slot_.desk_paths != nullptr ? host_slot_.desk_paths->watch().trouble() : "";
      !trouble.empty())
    return control_.drop_out(std::move(trouble), {});
  // A pass has a message if the test was expected to fail, which it may have done for want of a tool.
  if ((result.outcome != Outcome::passed || !result.message.empty()) && host_slot_.suite.tools) {
    const std::string said = fmt::format("{}\n{}{}", result.message, cases.failures(), output);
    if (control_.shows_a_lack(host_slot_.suite, leased.test.name + ": " + said)) return;
    std::string lack = missing_program_in(said, result.outcome, run_.run().plan, host_slot_.slot);
    if (lack.empty()) lack = missing_library_in(output);
    if (!lack.empty()) return control_.drop_out(std::move(lack), leased.test.name + ": " + said);
    if (is_failure(result.outcome) && host_slot_.desk_paths != nullptr) result.message += hint_about_desk_paths(said);
  }
  if (auto unproven =
          result.outcome == Outcome::skipped ? doubt_skip(result.message, host_slot_.suite) : std::nullopt) {
    result = std::move(*unproven);
    // Its cases are counted in its place.
    if (cases.outcome() != Outcome::not_run) {
      run_.reporter().report_of_host(
          {Severity::incomplete, host_slot_.suite.suite.name, leased.test.name + ": " + result.message});
    }
  }
  // A test that catches a shutdown's signal may even end as if it had passed.
  if (is_failure(result.outcome) || platform::is_terminating()) {
    const Seconds since = running_.contains(index) ? running_[index].since : ended_at;
    const Seconds lasted_s = std::max(ended_at - since, result.duration_s.value_or(0));
    if (control_.is_excused({lasted_s, result.outcome == Outcome::crashed, result.message + cases.failures(), output}))
      return;
  }
  if (control_.is_stopped() && result.outcome != Outcome::passed) return;
  run_.got_result();
  entry.state = State::done;
  ++round_.finished;
  host_slot_.suite.has_run_a_test = true;
  const auto running = running_.extract(index);
  const Seconds measured_s = running ? round_.killed_at.value_or(ended_at) - running.mapped().since : 0;
  // Collectors delay the kill, and a test must not pass by that.
  if (host_slot_.recorder && running && round_.expired_at >= running.mapped().deadline) result = timed_out(leased);
  if (host_slot_.process == 0) host_slot_.process = run_.hosts().next_process();
  Attempt attempt{.outcome = result.outcome,
                  .duration_s = std::max(result.duration_s.value_or(measured_s), 0.0),
                  .message = Capture::ends_of(std::move(result.message)),
                  .slot = host_slot_.slot.index,
                  .host = host_slot_.process,
                  .setup_s = result.setup_s,
                  .leaked = result.leaked};
  if (!is_failure(attempt.outcome) && result.reused_from == 0)
    run_.hosts().test_ended_well(std::max(measured_s, attempt.duration_s));
  attempt.started_at = running ? running.mapped().started_at : unix_now() - attempt.duration_s;
  if (result.heard_at) attempt.started_at = result.heard_at->first;
  attempt.output = std::move(output);
  attempt.reused_from = result.reused_from;
  attempt.saved_s = result.saved_s;
  cases.move_into(attempt, result);
  if (cases.has_overflowed()) {
    run_.reporter().report_of_host(
        {Severity::incomplete, host_slot_.suite.suite.name,
         fmt::format("{} has more than {} cases; split it", leased.test.name, most_cases_in_a_test)});
  }
  record(index, attempt);
  gather_files(leased, attempt, result.heard_at ? result.heard_at->second : unix_now());
  attempt.started_at = phases_->own_start_of_test(attempt.started_at);
  phases_->test_ended(unix_now());
  if (is_failure(attempt.outcome)) {
    run_.test_failed();
    const Suite& suite = host_slot_.suite.suite;
    if (!suite.order.empty() && !suite.continue_after_failure) order_broken_by_ = leased.test.name;
  }
  TestEnded ended{lease_.id, leased.id, std::move(attempt)};
  if (std::optional<Strings>& names = host_slot_.suite.ran_unlisted; lease_.runs_unlisted && names) {
    names->push_back(leased.test.name);
    ended.unlisted = std::make_shared<TestCase>(leased.test);
  }
  run_.outbox().add(std::move(ended));
  run_.outbox().wait_for_room();
  last_event_at_ = awake_now();
}

std::size_t LeaseBatch::add(TestCase test) {
  lease_.tests.push_back({run_.number_unlisted_test(), 0, host_slot_.suite.suite.timeout_s, std::move(test)});
  entries_.push_back({.state = State::taken});
  return entries_.size() - 1;
}

void LeaseBatch::withdraw(std::size_t index) {
  ended(index);
  entries_.at(index).state = State::done;
  lease_.tests[index].test = {};
}

/// Whether the host has no test that could be writing files now.
bool LeaseBatch::is_host_between_tests() const { return round_.finished == round_.taken.size(); }

void LeaseBatch::gather_files(const LeasedTest& leased, const Attempt& attempt, Seconds ended_at) {
  ArtifactTray& tray = host_slot_.tray;
  tray.test_ran(leased.id, attempt.started_at, ended_at);
  // Any other host's folder is emptied when its process ends.
  if (is_host_between_tests() && host_slot_.host->persistent()) tray.attach_new_files();
  if (is_failure(attempt.outcome)) {
    const Seconds since = steady_now() - (unix_now() - attempt.started_at);
    const bool ran_alone = is_host_between_tests() && run_.agent_context().throttle->is_alone_since(since);
    run_.attach_failure_files(host_slot_, leased, attempt.started_at, ran_alone);
  }
  run_.hosts().send_artifacts_soon(host_slot_);
}

void LeaseBatch::doubt_exit_status() {
  // Tests in a given order cannot be run without one of them.
  host_slot_.exit_is_doubtful = host_slot_.suite.suite.order.empty();
}

void LeaseBatch::new_process() {
  if (round_.finished > 0) run_.hosts().send_artifacts(host_slot_);
  run_.hosts().process_ended(host_slot_, !round_.expired_at && !control_.is_stopped());
}

}  // namespace muster
