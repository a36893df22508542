#include "agent/execution/lease_worker.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "agent/environment/deployment.h"
#include "agent/environment/desk_paths.h"
#include "agent/execution/test_recorder.h"
#include "agent/run/side_job.h"
#include "model/listing_comparison.h"
#include "platform/mishaps.h"
#include "runners/blame.h"
#include "runners/ordering.h"

namespace muster {
namespace {

constexpr int most_fruitless_rounds = 3;
constexpr std::size_t tests_in_a_message = 10'000;

std::string capped(std::string text) {
  if (text.size() <= 2 * Capture::kept_at_each_end) return text;
  Capture capture;
  capture.append(text);
  return capture.take();
}

TestResult timed_out(const LeasedTest& test) {
  return {.outcome = Outcome::timed_out, .message = "timed out after " + format_duration(test.timeout_s)};
}

}  // namespace

LeaseWorker::LeaseWorker(Lease lease, unsigned slot, RunContext& run)
    : lease_(std::move(lease)), slot_(slot), run_(run), entries_(lease_.tests.size()) {
  for (std::size_t index = 0; index < entries_.size(); ++index) queue_.push_back(index);
  if (!lease_.tests.empty()) current_unit_ = lease_.tests.front().unit;
}

LeaseEnded LeaseWorker::work() {
  LeaseEnded ended{.lease = lease_.id};
  const auto hosts_stay = run_.hosts().keep_open();
  report_queueing();
  std::unique_ptr<HostSlot> host_slot;
  if (run_.is_aborted() || pause_if_disk_is_full(run_.run())) return {.lease = lease_.id, .handed_back = true};
  try {
    const Seconds began = steady_now();
    host_slot = run_.take_host_slot(lease_, slot_);
    host_slot_ = host_slot.get();
    excuses_.watch_disks(run_.folders_of(host_slot->suite));
    const bool is_discovery = lease_.tests.empty();
    const bool may_run = !is_discovery && confirm_listing(*host_slot);
    ended.preparing_s = steady_now() - began;
    if (may_run && lease_.tests.front().test.delay_s > 0)
      stop_.wait({}, steady_now() + lease_.tests.front().test.delay_s);
    if (may_run) run_tests(*host_slot, ended);
    if (is_discovery) discover(*host_slot);
    run_.hosts().keep(std::move(host_slot));
  } catch (const std::exception& error) {
    ended.unable = error.what();
    if (platform::is_shortage(error)) platform::record_mishap(platform::Mishap::shortage, ended.unable);
    if (const auto* advised = dynamic_cast<const Error*>(&error); advised != nullptr && !advised->hint().empty()) {
      ended.output = "hint: " + advised->hint();
    }
    if (const auto* failure = dynamic_cast<const HostFailure*>(&error)) ended.output = capped(failure->output());
    const std::string library = host_slot && host_slot->suite.tools ? missing_library_in(ended.output) : "";
    if (host_slot) run_.hosts().close(*host_slot, false);
    if (!library.empty()) drop_out(library, {});
    if (dynamic_cast<const DeploymentConflict*>(&error) != nullptr ||
        (dynamic_cast<const Unavailable*>(&error) != nullptr && !is_excused({0, false, ended.unable, ended.output})))
      drop_out(ended.unable, {});
  }
  if (!ended.unable.empty()) is_excused({0, true, ended.unable, ended.output});
  // A disk that is too small for the run's files is no fault of its tests.
  if (!stop_.is_raised() && Failure{.message = ended.unable}.mentions_full_disk()) drop_out(ended.unable, {});
  ended.handed_back = stop_.is_raised() || run_.is_aborted();
  if (ended.handed_back) ended.unable = given_up_because_;
  if (!given_up_output_.empty()) ended.output = capped(std::move(given_up_output_));
  return ended;
}

/// Gives the suite up through no fault of its tests. If every agent does, the run is incomplete.
void LeaseWorker::drop_out(std::string reason, std::string output) {
  given_up_because_ = std::move(reason);
  given_up_output_ = std::move(output);
  stop();
}

/// Drops out if `text` says that a test needs something which the client has and this agent lacks.
bool LeaseWorker::shows_a_lack(const std::string& text) {
  std::string lack = host_slot_->suite.tools ? host_slot_->suite.tools->lack_shown_by(text) : "";
  if (lack.empty()) return false;
  drop_out(std::move(lack), text);
  return true;
}

void LeaseWorker::report_queueing() const {
  run_.reporter().phase_ended(
      {.kind = PhaseKind::queueing, .started_at = unix_now() - lease_.queued_s, .duration_s = lease_.queued_s});
}

/// Stops the lease if the failure is Muster's or the machine's, so that its work is done again.
bool LeaseWorker::is_excused(const Failure& failure) {
  const std::optional<std::string> excuse = excuses_.find(failure);
  if (excuse) hand_back(*excuse);
  return excuse.has_value();
}

void LeaseWorker::hand_back(const std::string& excuse) {
  if (!run_.accept_excuse(excuse)) given_up_because_ = excuse;
  stop();
}

void LeaseWorker::discover(HostSlot& host_slot) {
  LiveSuite& suite = host_slot.suite;
  const std::scoped_lock lock(suite.listing_mutex);
  if (const auto needs = lease_.may_skip_listing ? suite.runner->offer_unlisted_run(host_slot.slot) : std::nullopt) {
    return run_.outbox().send_now(TestsFound{.lease = lease_.id, .unlisted = std::make_shared<Constraints>(*needs)});
  }
  // A lease that was handed back comes again, and the tests that have results must not.
  if (lease_.runs_unlisted && !suite.ran_unlisted && run_unlisted(host_slot)) return send_listing({}, {});
  if (stop_.is_raised()) return;
  Discovery discovery = list_tests(host_slot);
  if (given_up_because_.empty()) send_listing(std::move(discovery), suite.listing_digest);
}

/// False if some of the suite's tests may be left.
bool LeaseWorker::run_unlisted(HostSlot& host_slot) {
  host_slot.suite.ran_unlisted.emplace();
  round_ = {};
  last_event_at_ = steady_now();
  phases_.emplace(run_.reporter(), host_slot);
  const HostEnd end = host_slot.suite.runner->run_unlisted(host_slot.slot, *this);
  phases_->process_ended(unix_now());
  const bool stalled = round_.expired_at >= last_event_at_;
  if (!stop_.is_raised() && !blame_running_tests(end) && stalled) fail_outside_tests(*this, "hung", end.output);
  const bool ended_by_itself = !round_.expired_at && !stop_.is_raised();
  run_.hosts().process_ended(host_slot, ended_by_itself);
  run_.hosts().send_artifacts(host_slot);
  return end.orderly && ended_by_itself;
}

Discovery LeaseWorker::list_tests(HostSlot& host_slot) {
  const TimedPhase phase(run_.reporter(), PhaseKind::listing, host_slot.suite.suite.name, slot_);
  SideJob job(run_.run(), host_slot.suite.suite, "listing the tests", stop_);
  if (host_slot.suite.tools) job.watch_for_lacks(*host_slot.suite.tools);
  Runner& runner = *host_slot.suite.runner;
  const std::optional<Strings>& finished = host_slot.suite.ran_unlisted;
  Discovery discovery =
      finished ? runner.discover_rest(host_slot.slot, job, *finished) : runner.discover(host_slot.slot, job);
  if (job.lack()) drop_out(job.lack()->message, job.lack()->output);
  for (const TestCase& test : discovery.tests) {
    if (test.constraints && shows_a_lack(test.constraints->skip_reason)) break;
  }
  if (const Strings& order = host_slot.suite.suite.order; !order.empty()) {
    const Strings missing = put_in_order(discovery.tests, order);
    if (!missing.empty()) {
      job.fail("its order names tests that it does not have", join(missing, "\n"));
      discovery.tests.clear();
    }
  }
  if (job.excuse()) hand_back(*job.excuse());
  if (!stop_.is_raised()) host_slot.suite.listing_digest = listing_digest(discovery.tests);
  return discovery;
}

void LeaseWorker::send_listing(Discovery discovery, const std::string& digest) {
  for (const std::string& path : discovery.empty_paths) {
    run_.reporter().report_of_host({Severity::no_tests, "", "there are no tests in " + path});
  }
  auto next = discovery.tests.begin();
  do {
    const auto first = next;
    next += std::min<std::ptrdiff_t>(tests_in_a_message, discovery.tests.end() - first);
    run_.outbox().send_now(TestsFound{lease_.id,
                                      {std::make_move_iterator(first), std::make_move_iterator(next)},
                                      discovery.one_at_a_time,
                                      discovery.start_up_s,
                                      digest,
                                      discovery.filtered});
    run_.outbox().wait_for_room();
  } while (next != discovery.tests.end());
}

/// An agent that would find other tests than the run has must not run any: what it passes says nothing of the rest.
bool LeaseWorker::confirm_listing(HostSlot& host_slot) {
  const std::scoped_lock lock(host_slot.suite.listing_mutex);
  if (lease_.listing.empty() || lease_.listing == host_slot.suite.listing_digest) return true;
  Discovery discovery = list_tests(host_slot);
  if (lease_.listing == host_slot.suite.listing_digest) return true;
  if (!stop_.is_raised()) send_listing(std::move(discovery), host_slot.suite.listing_digest);
  return false;
}

bool LeaseWorker::has_work() {
  const std::scoped_lock lock(queue_mutex_);
  return !queue_.empty() && !stop_.is_raised();
}

void LeaseWorker::run_tests(HostSlot& host_slot, LeaseEnded& ended) {
  const Isolation isolation = host_slot.suite.suite.isolation;
  const bool isolated = isolation == Isolation::test || isolation == Isolation::group;
  while (has_work()) {
    if (!host_slot.host) host_slot.host = host_slot.suite.runner->open_host(host_slot.slot);
    // After a host that ran nothing, one unit at a time shows whether a test or the whole suite is at fault.
    round_ = {.exclusive =
                  isolated || fruitless_rounds_ > 0 || (host_slot.recorder && host_slot.recorder->needs_tests_singly()),
              .single = isolation == Isolation::test && !host_slot.suite.suite.order.empty()};
    last_event_at_ = steady_now();
    phases_.emplace(run_.reporter(), host_slot);
    const HostEnd end = host_slot.host->run(*this);
    if (!host_slot.host->persistent()) phases_->process_ended(unix_now());
    const bool orderly = end.orderly && !round_.expired_at && !stop_.is_raised();
    if (round_.finished > 0) fruitless_rounds_ = 0;

    bool able = true;
    if (orderly && !round_.taken.empty()) {
      for (const std::size_t index : unfinished()) {
        finished(index, {.message = "its framework listed it, but gave no result for it"});
      }
    } else if (!stop_.is_raised() && order_broken_by_.empty() && !blame_running_tests(end)) {
      able = blame_host(end);
    }
    if (!orderly || !host_slot.host->persistent())
      run_.hosts().process_ended(host_slot,
                                 !round_.expired_at && !stop_.is_raised() && (end.orderly || order_broken_by_.empty()));
    end_recording(end);
    requeue();
    if (!order_broken_by_.empty()) give_up_order();
    if (!orderly || (isolated && host_slot.host->persistent())) {
      run_.hosts().close(host_slot, orderly);
    } else {
      run_.hosts().send_artifacts(host_slot);
    }
    if (!able) {
      ended.unable = round_.expired_at ? "the test host hung before running any test"
                                       : fmt::format("the test host {} before running any test, {} times",
                                                     end.orderly ? "ended" : end.how, most_fruitless_rounds);
      ended.output = capped(end.output);
      return;
    }
  }
}

std::vector<std::size_t> LeaseWorker::unfinished() const {
  std::vector<std::size_t> indexes = round_.taken;
  std::erase_if(indexes, [&](std::size_t index) { return entries_[index].state == State::done; });
  return indexes;
}

/// False if no test was running.
bool LeaseWorker::blame_running_tests(const HostEnd& end) {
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
bool LeaseWorker::blame_host(const HostEnd& end) {
  const std::string how = round_.expired_at ? "hung" : end.how;
  if (round_.finished > 0) {
    // A test may have ended in the moment between its limit and the kill.
    const bool stalled = round_.expired_at && *round_.expired_at >= last_event_at_;
    if (stalled || !round_.expired_at) fail_outside_tests(*this, how, end.output);
    return true;
  }
  if (++fruitless_rounds_ < most_fruitless_rounds && !round_.expired_at) return true;
  if (!host_slot_->suite.has_run_a_test || round_.taken.empty()) return false;
  for (const std::size_t index : unfinished()) {
    if (lease_.tests[index].unit != lease_.tests[round_.taken.front()].unit) break;
    printed(index, end.output);
    finished(index, {.outcome = round_.expired_at ? Outcome::timed_out : Outcome::crashed,
                     .message = fmt::format("the process {} while setting this test up", how)});
  }
  fruitless_rounds_ = 0;
  return true;
}

void LeaseWorker::requeue() {
  const std::vector<std::size_t> indexes = unfinished();
  running_.clear();
  outputs_.clear();
  cases_.clear();
  const std::scoped_lock lock(queue_mutex_);
  for (const std::size_t index : indexes) entries_[index].state = State::waiting;
  queue_.insert(queue_.begin(), indexes.begin(), indexes.end());
}

/// A recording that no test has claimed shows what the host did outside them.
void LeaseWorker::end_recording(const HostEnd& end) {
  if (!host_slot_->recorder) return;
  const bool broke = (!end.orderly || round_.expired_at) && !stop_.is_raised() && order_broken_by_.empty();
  host_slot_->recorder->end(std::nullopt, {round_.started_at, broke ? Outcome::crashed : Outcome::not_run},
                            host_slot_->tray);
}

void LeaseWorker::record(std::size_t index, const Attempt& attempt) {
  // What was taken before a kill is for the test that hung, not for one whose result came late.
  if (!host_slot_->recorder || (round_.expired_at && !is_failure(attempt.outcome))) return;
  const bool others_follow = round_.finished < round_.taken.size();
  host_slot_->recorder->end(lease_.tests[index].id, {attempt.started_at, attempt.outcome, others_follow},
                            host_slot_->tray);
  if (others_follow && !round_.expired_at) host_slot_->recorder->begin();
}

void LeaseWorker::give_up_order() {
  const std::scoped_lock lock(queue_mutex_);
  const std::string reason = "the order ends at " + order_broken_by_ + ", which did not pass";
  if (!queue_.empty()) note(reason);
  for (const std::size_t index : std::exchange(queue_, {})) {
    entries_[index].state = State::done;
    run_.outbox().add(TestEnded{lease_.id, lease_.tests[index].id, {.message = reason, .slot = slot_}});
  }
}

std::optional<std::size_t> LeaseWorker::take_next() {
  const std::optional<std::size_t> index = pop_next();
  if (index && host_slot_->recorder) {
    host_slot_->recorder->begin();
    last_event_at_ = steady_now();
  }
  return index;
}

std::optional<std::size_t> LeaseWorker::pop_next() {
  const std::scoped_lock lock(queue_mutex_);
  if (queue_.empty() || stop_.is_raised() || round_.expired_at || !order_broken_by_.empty()) return std::nullopt;
  const std::size_t index = queue_.front();
  const std::uint32_t unit = lease_.tests[index].unit;
  const bool is_full = round_.exclusive || round_.taken.size() >= host_slot_->host->most_tests_in_a_process();
  if (!round_.taken.empty() && (round_.single || entries_[index].alone || entries_[round_.taken.front()].alone ||
                                (is_full && unit != current_unit_))) {
    return std::nullopt;
  }
  queue_.pop_front();
  current_unit_ = unit;
  entries_[index].state = State::taken;
  round_.taken.push_back(index);
  return index;
}

void LeaseWorker::recall() {
  TestsReturned returned{lease_.id};
  const std::scoped_lock lock(queue_mutex_);
  std::set<std::uint32_t> units;
  for (const std::size_t index : queue_) units.insert(lease_.tests[index].unit);
  if (current_unit_) units.erase(*current_unit_);
  for (std::size_t left = (units.size() + 1) / 2; left > 0 && !queue_.empty(); --left) {
    const std::uint32_t unit = lease_.tests[queue_.back()].unit;
    if (unit == current_unit_) break;
    for (; !queue_.empty() && lease_.tests[queue_.back()].unit == unit; queue_.pop_back()) {
      returned.tests.push_back(lease_.tests[queue_.back()].id);
    }
  }
  // Sent under the lock, so that it comes before the lease's end.
  run_.outbox().send_now(std::move(returned));
}

Seconds LeaseWorker::deadline() const {
  if (running_.empty()) return last_event_at_ + limit_outside_tests(host_slot_->suite.suite);
  return std::ranges::min_element(running_, {}, [](const auto& entry) { return entry.second.deadline; })
      ->second.deadline;
}

bool LeaseWorker::wait(platform::Handles handles, Seconds at_most) {
  if (!order_broken_by_.empty() && round_.finished < round_.taken.size()) return false;
  if (round_.expired_at || !stop_.wait(std::move(handles), std::min(deadline(), steady_now() + at_most))) return false;
  const Seconds now = steady_now();
  if (now < deadline()) return true;
  round_.expired_at = now;
  if (host_slot_->recorder) host_slot_->recorder->before_kill();
  return false;
}

void LeaseWorker::fail(std::string message, std::string output) {
  if (is_excused({unix_now() - round_.started_at, true, message, output})) return;
  run_.reporter().report_of_host(
      {Severity::failure, host_slot_->suite.suite.name, capped(std::move(message)), capped(std::move(output))});
}

void LeaseWorker::note(std::string message) {
  run_.reporter().report_of_host({Severity::note, host_slot_->suite.suite.name, std::move(message)});
}

Seconds LeaseWorker::time_limit_s(std::size_t index) const {
  const Seconds limit_s = lease_.tests.at(index).timeout_s;
  return limit_s > 0 ? limit_s : never;
}

void LeaseWorker::started(std::size_t index) {
  if (entries_.at(index).state != State::taken) return;
  if (running_.empty() && round_.finished + 1 == round_.taken.size() && host_slot_->host->persistent())
    host_slot_->tray.attach_new_files();
  entries_[index].state = State::running;
  last_event_at_ = steady_now();
  const LeasedTest& leased = lease_.tests[index];
  running_[index] = {last_event_at_, unix_now(), last_event_at_ + time_limit_s(index)};
  host_slot_->suite.has_run_a_test = true;
  phases_->test_started(running_[index].started_at);
  run_.outbox().add(TestStarted{lease_.id, leased.id, lease_.runs_unlisted ? leased.test.name : ""});
}

void LeaseWorker::printed(std::size_t index, std::string_view bytes) {
  if (!bytes.empty() && entries_.at(index).state != State::done) outputs_[index].append(bytes);
}

void LeaseWorker::attach(std::optional<std::size_t> index, const fs::path& file) {
  host_slot_->tray.attach(index ? std::optional(lease_.tests.at(*index).id) : std::nullopt,
                          host_slot_->slot.launcher.path_outside(file), file.filename());
}

void LeaseWorker::ended(std::size_t index) {
  if (running_.erase(index) > 0) entries_[index].state = State::taken;
  last_event_at_ = steady_now();
}

void LeaseWorker::case_finished(std::size_t index, const CaseResult& result) {
  const State state = entries_.at(index).state;
  if (state == State::taken || state == State::running) {
    cases_[index].add(test(index), result);
  } else if (is_failure(result.outcome)) {
    fail(fmt::format("{} failed after {} had its result", result.name, test(index).name), result.message);
  }
}

void LeaseWorker::finished(std::size_t index, TestResult result) {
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
  const std::string trouble = host_slot_->desk_paths != nullptr ? host_slot_->desk_paths->watch().trouble() : "";
  if (!trouble.empty()) return drop_out(trouble, {});
  if (result.outcome != Outcome::passed && host_slot_->suite.tools) {
    const std::string said = result.message + cases.failures() + output;
    if (shows_a_lack(leased.test.name + ": " + said)) return;
    if (is_failure(result.outcome) && host_slot_->desk_paths != nullptr) result.message += hint_about_desk_paths(said);
  }
  // A test that catches a shutdown's signal may even end as if it had passed.
  if (is_failure(result.outcome) || platform::is_terminating()) {
    const Seconds since = running_.contains(index) ? running_[index].since : ended_at;
    const Seconds lasted_s = std::max(ended_at - since, result.duration_s.value_or(0));
    if (is_excused({lasted_s, result.outcome == Outcome::crashed, result.message + cases.failures(), output})) return;
  }
  if (stop_.is_raised() && result.outcome != Outcome::passed) return;
  run_.got_result();
  entry.state = State::done;
  ++round_.finished;
  host_slot_->suite.has_run_a_test = true;
  const auto running = running_.extract(index);
  const Seconds measured_s = running ? round_.expired_at.value_or(ended_at) - running.mapped().since : 0;
  // Collectors delay the kill, and a test must not pass by that.
  if (host_slot_->recorder && running && round_.expired_at >= running.mapped().deadline) result = timed_out(leased);
  if (host_slot_->process == 0) host_slot_->process = run_.hosts().next_process();
  Attempt attempt{.outcome = result.outcome,
                  .duration_s = std::max(result.duration_s.value_or(measured_s), 0.0),
                  .message = capped(std::move(result.message)),
                  .slot = slot_,
                  .host = host_slot_->process,
                  .setup_s = result.setup_s,
                  .leaked = result.leaked};
  attempt.started_at = running ? running.mapped().started_at : unix_now() - attempt.duration_s;
  if (result.heard_at) attempt.started_at = result.heard_at->first;
  attempt.output = std::move(output);
  cases.move_into(attempt, result);
  if (cases.has_overflowed()) {
    run_.reporter().report_of_host(
        {Severity::incomplete, host_slot_->suite.suite.name,
         fmt::format("{} has more than {} cases; split it", leased.test.name, most_cases_in_a_test)});
  }
  record(index, attempt);
  gather_files(leased, attempt, result.heard_at ? result.heard_at->second : unix_now());
  phases_->test_ended(unix_now());
  if (is_failure(attempt.outcome)) {
    run_.test_failed();
    const Suite& suite = host_slot_->suite.suite;
    if (!suite.order.empty() && !suite.continue_after_failure) order_broken_by_ = leased.test.name;
  }
  TestEnded ended{lease_.id, leased.id, std::move(attempt)};
  if (std::optional<Strings>& names = host_slot_->suite.ran_unlisted; lease_.runs_unlisted && names) {
    names->push_back(leased.test.name);
    ended.unlisted = std::make_shared<TestCase>(leased.test);
  }
  run_.outbox().add(std::move(ended));
  run_.outbox().wait_for_room();
  last_event_at_ = steady_now();
}

std::size_t LeaseWorker::add(TestCase test) {
  lease_.tests.push_back({run_.number_unlisted_test(), 0, host_slot_->suite.suite.timeout_s, std::move(test)});
  entries_.push_back({.state = State::taken});
  return entries_.size() - 1;
}

void LeaseWorker::withdraw(std::size_t index) {
  ended(index);
  entries_.at(index).state = State::done;
  lease_.tests[index].test = {};
}

/// Whether the host has no test that could be writing files now.
bool LeaseWorker::is_host_between_tests() const { return round_.finished == round_.taken.size(); }

void LeaseWorker::gather_files(const LeasedTest& leased, const Attempt& attempt, Seconds ended_at) {
  ArtifactTray& tray = host_slot_->tray;
  tray.test_ran(leased.id, attempt.started_at, ended_at);
  // Any other host's folder is emptied when its process ends.
  if (is_host_between_tests() && host_slot_->host->persistent()) tray.attach_new_files();
  if (is_failure(attempt.outcome)) {
    const Seconds since = steady_now() - (unix_now() - attempt.started_at);
    const bool ran_alone = is_host_between_tests() && run_.agent_context().throttle->is_alone_since(since);
    run_.attach_failure_files(*host_slot_, leased, attempt.started_at, ran_alone);
  }
  run_.hosts().send_artifacts_soon(*host_slot_);
}

void LeaseWorker::doubt_exit_status() {
  // Tests in a given order cannot be run without one of them.
  host_slot_->exit_is_doubtful = host_slot_->suite.suite.order.empty();
}

void LeaseWorker::new_process() {
  if (round_.finished > 0) run_.hosts().send_artifacts(*host_slot_);
  run_.hosts().process_ended(*host_slot_, !round_.expired_at && !stop_.is_raised());
}

}  // namespace muster
