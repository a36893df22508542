#include "agent/connection/session.h"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "agent/environment/disks.h"
#include "agent/execution/lease_worker.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "model/load_testing.h"
#include "model/plan/features.h"
#include "platform/system.h"
#include "platform/upkeep.h"
#include "protocol/codec.h"
#include "protocol/versions.h"

namespace muster {
namespace {

constexpr Seconds tick_s = 0.5;
constexpr Seconds longest_goodbye_s = 2;

std::uint64_t new_session() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(1)(source);
}

}  // namespace

Session::Session(const AgentContext& agent_context, Hello hello, bool follows_expired)
    : agent_context_(agent_context),
      hello_(std::move(hello)),
      slots_asked_for_(std::exchange(hello_.slots, affordable_slots(hello_.slots))),
      outbox_(loop_, LeaseState(new_session(), follows_expired, steady_now()), !agent_context.is_local) {
  hello_.features = own_features();
  platform::kill_orphans();
  loop_.after(tick_s, [this] { tick(); });
}

Session::~Session() {
  std::promise<void> quiet;
  const std::future<void> done = quiet.get_future();
  loop_.post([this, &quiet] {
    quiet_ = std::move(quiet);
    outbox_.shut();
    stop_work(End::expired);
  });
  done.wait();
  loop_.stop();
}

std::future<Session::Parting> Session::use(std::shared_ptr<net::Link> link) {
  std::promise<std::future<Parting>> started;
  std::future<std::future<Parting>> result = started.get_future();
  const auto owned = std::make_shared<decltype(started)>(std::move(started));
  loop_.post([this, owned, link = std::move(link)] {
    link_ = link;
    parted_ = {};
    lookahead_.forget_link();
    link->start(
        {[this](std::string bytes) { loop_.post([this, bytes = std::move(bytes)] { receive(bytes); }); },
         [this](std::string reason) { loop_.post([this, reason = std::move(reason)] { link_closed(reason); }); }});
    outbox_.use_link(link, hello_);
    owned->set_value(parted_.get_future());
    review();
  });
  return result.get();
}

void Session::leave() {
  loop_.post([this] { stop_work(End::left); });
}

void Session::receive(const std::string& bytes) {
  try {
    const SkipWatch watch;
    for (Order& order : decode<ControllerMessage>(bytes).orders) {
      // An agent that is leaving starts nothing; the controller takes it all back at its goodbye.
      const bool is_new_work = std::holds_alternative<OpenRun>(order) || std::holds_alternative<Lease>(order) ||
                               std::holds_alternative<RunTask>(order) || std::holds_alternative<PrepareLoad>(order) ||
                               std::holds_alternative<ListAhead>(order);
      if (!(ending_ && is_new_work) && outbox_.observe(order)) obey(std::move(order));
    }
    if (watch.missed_something()) report_skipped_order();
  } catch (const std::exception& error) {
    log_warning(fmt::format("cannot follow the controller: {}", error.what()));
    outbox_.shut();
  }
  review();
}

void Session::report_skipped_order() {
  const std::string reason = agent_context_.name + " got an order that it is too old to read; upgrade Muster there";
  log_warning(reason);
  for (const auto& [id, run] : runs_) {
    for (Report& report : reports_of_skipped_message(id, reason)) outbox_.send_now(std::move(report));
  }
}

void Session::obey(Order order) {
  std::visit(Overloaded{[&](OpenRun& run) { open(std::move(run)); }, [&](Lease& lease) { start(std::move(lease)); },
                        [&](const RunTask& task) { start(task); }, [&](PrepareLoad& order) { start(std::move(order)); },
                        [&](ListAhead& order) { start(std::move(order)); },
                        [&](const SteerLoad& order) {
                          if (runs_.contains(order.run) && runs_[order.run].load)
                            runs_[order.run].load->steer(order.steering);
                        },
                        [&](const Recall& order) { recall(order.lease, false); },
                        [&](const Renew& renew) {
                          lookahead_.add_round_trip(steady_now() - renew.sent_at);
                          outbox_.want_leases_ahead(lookahead_.leases_for_each_slot());
                        },
                        [&](const Revoke& revoke) {
                          if (work_.contains(revoke.lease) && work_[revoke.lease].worker)
                            work_[revoke.lease].worker->stop();
                          hand_back_waiting([&](const Lease& lease) { return lease.id == revoke.lease; });
                        },
                        [&](const AbortRun& order) { abort(order.run); },
                        [&](const CloseRun& close) {
                          if (!runs_.contains(close.run)) return;
                          runs_[close.run].closing = true;
                          close_when_idle(close.run);
                        },
                        [&](const Restart&) { restart_asked_ = true; }, [](const auto&) {}},
             order);
}

void Session::open(OpenRun run) {
  const RunId id = run.run;
  log_info(fmt::format("working on run {}", id));
  const std::optional<StringMap> set_up_with = run.sets_up ? std::optional(run.variables) : std::nullopt;
  auto context = std::make_unique<RunContext>(std::move(run), agent_context_, outbox_);
  OpenedRun& opened = runs_[id];
  opened.context = std::move(context);
  if (set_up_with) prepare(id, [&opened, values = *set_up_with] { opened.context->set_up_early(values); });
  if (work_.empty()) lookahead_.forget_leases();
  needs_tidying_ = true;
  if (hello_.slots == slots_asked_for_) return;
  const std::string fewer = fmt::format("{} uses {} of its {} slots, because of its limit on open files",
                                        agent_context_.name, hello_.slots, slots_asked_for_);
  outbox_.add(ProblemSeen{id, {Severity::note, "", fewer}});
}

void Session::prepare(RunId id, std::function<void()> preparation) {
  OpenedRun& run = runs_.at(id);
  run.preparations.emplace_back([this, id, &run, preparation = std::move(preparation)] {
    preparation();
    loop_.post([this, id, &run] {
      --run.busy;
      close_when_idle(id);
    });
  });
  ++run.busy;
}

void Session::start(ListAhead order) {
  const RunId id = order.listing.run;
  OpenedRun& run = runs_.at(id);
  if (run.lister || run.closing || run.context->is_aborted()) return;
  run.lister = std::make_unique<LeaseWorker>(std::move(order.listing), 0, *run.context);
  prepare(id, [&run] { run.lister->list_ahead(); });
}

void Session::start(Lease lease) {
  ++runs_.at(lease.run).busy;
  slots_ = lease.agent_slots;
  waiting_.push_back({std::move(lease)});
  launch_waiting();
}

bool Session::has_slots_for(const Lease& lease) const {
  if (!lease.ahead) return true;
  std::uint64_t taken = lease.slots;
  for (const auto& [id, work] : work_) taken += work.slots;
  return taken <= slots_;
}

void Session::launch_waiting() {
  while (!waiting_.empty() && has_slots_for(waiting_.front().lease) && agent_context_.throttle->try_enter()) {
    Lease& lease = waiting_.front().lease;
    const LeaseId id = lease.id;
    Work& work = work_[id];
    work.run = lease.run;
    work.slots = lease.slots;
    work.waited_s = work.began_at - waiting_.front().since;
    while (!busy_slots_.insert(work.slot).second) ++work.slot;
    try {
      work.worker = std::make_unique<LeaseWorker>(std::move(lease), work.slot, *runs_.at(work.run).context);
      work.thread = std::jthread(
          [this, worker = work.worker.get()] { loop_.post([this, ended = worker->work()] { finish(ended); }); });
    } catch (const std::exception& error) {
      agent_context_.throttle->narrow();
      LeaseEnded ended{.lease = id, .handed_back = true};
      if (work_.size() == 1)
        ended.unable = fmt::format("Muster ran out of memory, processes or open files: {}", error.what());
      loop_.post([this, ended] { finish(ended); });
    }
    waiting_.pop_front();
  }
}

void Session::recall(LeaseId id, bool is_due) {
  if (work_.contains(id) && work_[id].worker) return work_[id].worker->recall();
  const auto waiting = std::ranges::find(waiting_, id, [](const Waiting& one) { return one.lease.id; });
  if (waiting == waiting_.end()) return;
  if (!waiting->lease.ahead) {
    outbox_.send_now(TestsReturned{id});
  } else if (is_due) {
    hand_back_waiting([&](const Lease& lease) { return lease.id == id; });
  } else {
    // It may well start here sooner than it could reach another agent.
    loop_.after(lookahead_.round_trip_s(), [this, id] { recall(id, true); });
  }
}

/// Hands back what would wait behind leases that have turned out to be long.
void Session::review_lookahead() {
  if (work_.empty() || waiting_.empty()) return;
  Seconds youngest_s = never;
  for (const auto& [id, work] : work_) youngest_s = std::min(youngest_s, steady_now() - work.began_at);
  lookahead_.leases_take_at_least(youngest_s);
  outbox_.want_leases_ahead(lookahead_.leases_for_each_slot());
  const std::size_t most = std::size_t{slots_} * lookahead_.leases_for_each_slot();
  if (youngest_s < tick_s || waiting_.size() <= most) return;
  const LeaseId first = waiting_[most].lease.id;
  hand_back_waiting([&](const Lease& lease) { return lease.ahead && lease.id >= first; });
}

void Session::hand_back_waiting(const std::function<bool(const Lease&)>& is_chosen) {
  std::erase_if(waiting_, [&](const Waiting& waiting) {
    if (!is_chosen(waiting.lease)) return false;
    report_end({.lease = waiting.lease.id, .handed_back = true, .unstarted = true}, waiting.lease.run);
    return true;
  });
}

void Session::finish(LeaseEnded ended) {
  const auto work = work_.extract(ended.lease);
  lookahead_.add_lease(steady_now() - work.mapped().began_at - ended.preparing_s);
  outbox_.want_leases_ahead(lookahead_.leases_for_each_slot());
  ended.preparing_s += work.mapped().waited_s;
  busy_slots_.erase(work.mapped().slot);
  agent_context_.throttle->leave();
  report_end(ended, work.mapped().run);
  launch_waiting();
}

void Session::report_end(const LeaseEnded& ended, RunId run) {
  outbox_.send_now(ended);
  --runs_.at(run).busy;
  close_when_idle(run);
}

void Session::start(const RunTask& task) {
  OpenedRun& run = runs_.at(task.run);
  RunningTask& running = run.tasks[{task.kind, task.role}];
  if (running.done) outbox_.send_now(*running.done);
  if (running.thread.joinable()) return;
  ++run.busy;
  running.thread = std::jthread([this, task, &run, &running] {
    loop_.post([this, &run, &running, done = run.context->perform(task)] {
      running.done = done;
      // A set-up that was cut short by the agent's own leaving has not failed; another agent will do it.
      if (!(ending_ && done.failed)) outbox_.send_now(done);
      --run.busy;
      close_when_idle(done.run);
    });
  });
}

void Session::start(PrepareLoad order) {
  OpenedRun& run = runs_.at(order.run);
  ++run.busy;
  const RunId id = order.run;
  run.load = load_testing().start_generator(std::move(order), *run.context, [this, &run, id] {
    loop_.post([this, &run, id] {
      --run.busy;
      close_when_idle(id);
    });
  });
}

void Session::abort(RunId run) {
  if (!runs_.contains(run)) return;
  runs_[run].context->abort();
  if (runs_[run].lister) runs_[run].lister->stop();
  for (auto& [id, work] : work_) {
    if (work.run == run) work.worker->stop();
  }
  hand_back_waiting([&](const Lease& lease) { return lease.run == run; });
}

void Session::close_when_idle(RunId id) {
  OpenedRun& run = runs_.at(id);
  if (!run.closing || run.busy > 0 || run.closer.joinable()) return;
  run.closer = std::jthread([this, id, context = run.context.get()] {
    loop_.post([this, id, scratch = context->close()]() mutable {
      outbox_.send_now(RunClosed{id});
      remove_later(std::move(scratch));
      runs_.erase(id);
      review();
    });
  });
}

void Session::remove_later(std::shared_ptr<platform::TemporaryFolder> folder) {
  std::erase_if(removals_, [](const std::future<void>& removal) {
    return removal.wait_for(std::chrono::seconds(0)) != std::future_status::timeout;
  });
  // Without a thread to spare, the folder goes with the task.
  removals_.push_back(std::async(std::launch::async | std::launch::deferred,
                                 [folder = std::move(folder)]() mutable { folder.reset(); }));
}

void Session::stop_work(End why) {
  if (!ending_) ending_ = why;
  outbox_.pause("it is stopping");
  for (auto& [id, run] : runs_) {
    abort(id);
    run.closing = true;
    close_when_idle(id);
  }
  review();
}

void Session::link_closed(const std::string& reason) {
  link_.reset();
  outbox_.use_link(nullptr, hello_);
  parted_.set_value({ending_.value_or(End::disconnected), reason});
  review();
}

void Session::review() {
  if (!ending_ && outbox_.is_shut()) {
    log_warning("the controller has not answered in time, so this agent's tests are stopped");
    outbox_.shut();
    stop_work(End::expired);
    return;
  }
  if (!runs_.empty()) return;
  agent_context_.throttle->open_fully();
  if (!ending_ && restart_asked_) ending_ = End::restart;
  if (!ending_) return;
  if (!said_goodbye_at_) {
    said_goodbye_at_ = steady_now();
    outbox_.send_now(Leaving{});
  }
  if (link_ && (outbox_.is_shut() || outbox_.is_all_stored() || steady_now() > *said_goodbye_at_ + longest_goodbye_s))
    link_->close();
  if (quiet_ && !link_) std::exchange(quiet_, std::nullopt)->set_value();
}

void Session::tick() {
  const std::string disk_trouble = full_disk(agent_context_.folder);
  if (!disk_trouble.empty()) agent_context_.tidy_soon();
  if (!ending_) outbox_.pause(disk_trouble);
  platform::thaw_supervisors();
  launch_waiting();
  review_lookahead();
  if (steady_now() - beat_at_ >= heartbeat_s - (tick_s / 2)) {
    beat_at_ = steady_now();
    outbox_.heartbeat();
    if (runs_.empty() && std::exchange(needs_tidying_, false)) {
      platform::dismiss_idle_supervisors();
      platform::release_free_memory();
    }
  }
  review();
  loop_.after(tick_s, [this] { tick(); });
}

}  // namespace muster
