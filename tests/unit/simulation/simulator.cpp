#include "simulator.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>

#include "base/error.h"
#include "base/overloaded.h"
#include "model/listing_comparison.h"
#include "protocol/lease_state.h"
#include "scheduling/fleet/scheduler.h"
#include "simulated_run.h"

namespace muster {
namespace {

constexpr Seconds faults_end_at = 60;
constexpr Seconds give_up_at = 1500;
constexpr Seconds agent_patience_s = 5;

/// Messages in one direction arrive in order, and not at all while it is stalled.
struct Direction {
  Seconds free_at = 0;
};

struct Connection {
  Direction up;
  Direction down;
  bool agent_open = true;
  bool controller_open = true;
  bool greeted = false;
};

struct Host {
  std::uint64_t number = 0;
  bool leaks = false;
};

struct Execution {
  Lease lease;
  std::size_t next = 0;
  Host host;  ///< Of a suite whose hosts end with their batch.
  bool is_waiting = false;
};

/// What an agent keeps for one run.
struct Opened {
  bool closing = false;
  bool aborted = false;
  bool needs_clean_up = false;
  std::map<std::uint32_t, Host> persistent_hosts;  ///< By suite.
  std::vector<HostClosed> awaiting_clean_up;
};

bool has_persistent_hosts(std::uint32_t suite) { return suite % 2 == 0; }

struct Machine {
  AgentProfile profile;
  std::optional<LeaseState> lease_state;
  std::uint64_t life = 0;  ///< Changes when all its work vanishes.
  std::shared_ptr<Connection> connection;
  std::shared_ptr<Connection> as_controller_sees_it;
  std::map<LeaseId, Execution> work;
  std::map<RunId, Opened> runs;
  std::set<std::pair<RunId, RunTaskKind>> tasks_done;
  Seconds heard_at = 0;
  Seconds frozen_until = 0;
  std::vector<std::function<void()>> after_thaw;  ///< In order, as a socket keeps it.
  Seconds cut_off_until = 0;
  Seconds disk_is_full_until = 0;
  bool may_hold_leases = false;  ///< As stored.
};

class Simulation : private Dice {
 public:
  explicit Simulation(std::uint64_t seed) : Dice(seed), machines_(2 + below(4)) {}

  void run() {
    for (AgentId id = 0; id < machines_.size(); ++id) {
      machines_[id].profile = {fmt::format("m{}", id), 1 + below(3), 100, {{"kind", {std::to_string(id % 2)}}}};
      boot(id, false);
      every(heartbeat_s, [this, id] { heartbeat(id); });
    }
    start_controller();
    every(0.25, [this] {
      if (scheduler_) scheduler_->tick(now_);
    });
    const std::uint32_t runs = 1 + below(3);
    for (std::uint32_t run = 0; run < runs; ++run) after(2 + between(0, 20), [this] { submit(); });
    for (std::uint32_t faults = below(14); faults > 0; --faults) after(between(2, faults_end_at), [this] { strike(); });

    while (runs_.size() < runs ||
           !std::ranges::all_of(runs_, [](const auto& run) { return run.second.end.has_value(); })) {
      require(now_ < give_up_at, "a run never ended");
      auto event = agenda_.extract(agenda_.begin());
      now_ = event.key();
      event.mapped()();
      if (scheduler_) carry_out();
    }
    for (const auto& [id, run] : runs_) run.audit(faults_);
  }

 private:
  void after(Seconds delay, std::function<void()> action) { agenda_.emplace(now_ + delay, std::move(action)); }

  void every(Seconds period, const std::function<void()>& action) {
    after(period, [this, period, action] {
      action();
      every(period, action);
    });
  }

  void carry(Direction& direction, std::function<void()> arrive) {
    direction.free_at = std::max(direction.free_at, now_ + (one_in(40) ? between(0, 1) : between(0, 0.01)));
    agenda_.emplace(direction.free_at, std::move(arrive));
  }

  // The runs.

  void submit() {
    if (!scheduler_) {
      after(1, [this] { submit(); });
      return;
    }
    const auto id = static_cast<RunId>(runs_.size() + 1);
    const SimulatedRun& run = runs_.try_emplace(id, static_cast<Dice&>(*this), machines_.size()).first->second;
    scheduler_->submit({id, std::to_string(below(2)), run.plan}, now_);
    if (!one_in(12)) return;
    after(between(0, 20), [this, id] {
      if (scheduler_) runs_.at(id).cancelled = scheduler_->cancel(id, "cancelled", now_);
    });
  }

  // The controller and its store.

  void start_controller() {
    scheduler_ = std::make_unique<Scheduler>(Scheduler::Options{.epoch = ++epoch_});
    for (const Machine& machine : machines_) {
      const AgentId id = scheduler_->set_agent(machine.profile, now_);
      if (machine.may_hold_leases) scheduler_->await_agent(id, now_);
    }
    for (const auto& [id, run] : runs_) {
      if (run.end) continue;
      scheduler_->submit({id, "user", run.plan, {}, true, 0, run.checkpoints, run.events}, now_);
      if (run.cancelled) scheduler_->cancel(id, "cancelled", now_);
    }
  }

  void carry_out() {
    Effects effects = scheduler_->take_effects();
    for (const RunUpdate& update : effects.updates) {
      for (const RunEvent& event : update.events) {
        if (const auto* ended = std::get_if<AttemptEnded>(&event)) uncommitted_.insert(execution_of(ended->attempt));
        if (const auto* reopened = std::get_if<Reopened>(&event))
          runs_.at(update.run).ever_reopened.insert(reopened->tests.begin(), reopened->tests.end());
      }
    }
    for (auto& [agent, order] : effects.orders) send_order(agent, std::move(order));
    for (const AgentId agent : effects.lost) {
      hang_up_on(agent);
      machines_[agent].may_hold_leases = false;
    }
    if (effects.serial == 0) return;
    carry(disk_, [this, epoch = epoch_, serial = effects.serial, updates = std::move(effects.updates)] {
      if (!scheduler_ || epoch != epoch_) return;
      for (const RunUpdate& update : updates) store(update);
      after(between(0, 0.01), [this, epoch, serial] {
        if (scheduler_ && epoch == epoch_) scheduler_->committed(serial, now_);
      });
    });
  }

  void store(const RunUpdate& update) {
    SimulatedRun& run = runs_.at(update.run);
    require(!run.end, "something was stored after a run's end");
    run.checkpoints.insert(run.checkpoints.end(), update.checkpoints.begin(), update.checkpoints.end());
    for (const RunEvent& event : update.events) {
      run.events.push_back(event);
      if (const auto* ended = std::get_if<AttemptEnded>(&event)) {
        uncommitted_.erase(execution_of(ended->attempt));
        require(stored_.insert(execution_of(ended->attempt)).second, "a result was stored twice");
      }
      if (const auto* reopened = std::get_if<Reopened>(&event)) {
        for (const TestId test : reopened->tests) run.settled.erase(test);
      }
      if (const auto* verdict = std::get_if<Verdict>(&event))
        require(run.settled.insert(verdict->test).second, "a test got two verdicts");
      if (const auto* ended = std::get_if<RunEnded>(&event)) run.end = static_cast<ExitCode>(ended->exit_code);
    }
  }

  void send_order(AgentId id, Order order) {
    Machine& machine = machines_[id];
    const std::shared_ptr<Connection> connection = machine.as_controller_sees_it;
    if (!connection || !connection->greeted) return;
    if (const auto* lease = std::get_if<Lease>(&order)) {
      const SimulatedRun& run = runs_.at(lease->run);
      for (const LeasedTest& test : lease->tests)
        require(!run.settled.contains(test.id) || run.ever_reopened.contains(test.id), "a finished test was run again");
    }
    if (const auto* acknowledged = std::get_if<Acknowledge>(&order);
        acknowledged != nullptr && connection == machine.connection) {
      for (const auto& report_batch : machine.lease_state->unacknowledged()) {
        for (const Report& report : report_batch->reports) {
          const auto* ended = std::get_if<TestEnded>(&report);
          require(report_batch->number > acknowledged->number || ended == nullptr ||
                      !uncommitted_.contains(execution_of(ended->attempt)),
                  "a result was acknowledged before it was stored");
        }
      }
    }
    carry(connection->down, [this, id, connection, order = std::move(order)] {
      when_awake(id, [this, id, connection, order] {
        if (connection->agent_open) obey(id, order);
      });
    });
  }

  void hang_up_on(AgentId id) {
    const std::shared_ptr<Connection> connection = std::exchange(machines_[id].as_controller_sees_it, nullptr);
    if (!connection) return;
    connection->controller_open = false;
    if (scheduler_) scheduler_->agent_disconnected(id, now_);
    carry(connection->down, [this, id, connection] {
      when_awake(id, [this, id, connection] {
        if (connection->agent_open) hang_up(id);
      });
    });
  }

  // The agents.

  /// Runs `action` unless the agent has since lost its work, once it is not frozen and has checked its deadline.
  void when_awake(AgentId id, const std::function<void()>& action, std::optional<std::uint64_t> life = std::nullopt) {
    Machine& machine = machines_[id];
    if (now_ < machine.frozen_until) {
      machine.after_thaw.emplace_back([=, this] { when_awake(id, action, life); });
      return;
    }
    if (machine.lease_state && now_ > machine.lease_state->deadline()) boot(id, true);
    if (machine.lease_state && life.value_or(machine.life) == machine.life) action();
  }

  void shut_down(AgentId id) {
    Machine& machine = machines_[id];
    hang_up(id);
    machine.lease_state.reset();
    machine.work.clear();
    machine.runs.clear();
    machine.tasks_done.clear();
    ++machine.life;
  }

  void boot(AgentId id, bool gave_up) {
    shut_down(id);
    machines_[id].lease_state.emplace(any(), gave_up, now_);
  }

  void hang_up(AgentId id) {
    const std::shared_ptr<Connection> connection = std::exchange(machines_[id].connection, nullptr);
    if (!connection) return;
    connection->agent_open = false;
    carry(connection->up, [this, id, connection] {
      if (connection->controller_open && machines_[id].as_controller_sees_it == connection) hang_up_on(id);
    });
  }

  void heartbeat(AgentId id) {
    Machine& machine = machines_[id];
    if (now_ < machine.frozen_until) return;
    when_awake(id, [&] {
      if (machine.connection && now_ > machine.heard_at + agent_patience_s) hang_up(id);
      if (!machine.connection && scheduler_ && now_ >= machine.cut_off_until) dial(id);
      send(id, {});
    });
  }

  void dial(AgentId id) {
    Machine& machine = machines_[id];
    hang_up_on(id);
    const auto connection = machine.connection = machine.as_controller_sees_it = std::make_shared<Connection>();
    machine.heard_at = now_;
    carry(connection->up, [this, id, connection, resumption = machine.lease_state->resumption()] {
      if (!connection->controller_open) return;
      connection->greeted = machines_[id].may_hold_leases = true;
      scheduler_->agent_connected(id, resumption, now_);
    });
    for (const auto& report_batch : machine.lease_state->unacknowledged()) transmit(id, *report_batch);
  }

  void transmit(AgentId id, const ReportBatch& report_batch) {
    const std::shared_ptr<Connection> connection = machines_[id].connection;
    for (int copies = one_in(20) ? 2 : 1; connection && copies > 0; --copies) {
      carry(connection->up, [this, id, connection, report_batch] {
        if (connection->controller_open) scheduler_->receive(id, report_batch, now_);
      });
    }
  }

  bool is_full(AgentId id) const { return now_ < machines_[id].disk_is_full_until; }

  void send(AgentId id, std::vector<Report> reports) {
    const auto batch = machines_[id].lease_state->seal(std::move(reports), is_full(id) ? "its disk is full" : "", now_);
    batch->leases_ahead = id % 3;
    transmit(id, *batch);
  }

  void later(AgentId id, Seconds delay, const std::function<void()>& action) {
    after(delay, [=, this, life = machines_[id].life] { when_awake(id, action, life); });
  }

  void obey(AgentId id, const Order& order) {
    Machine& machine = machines_[id];
    machine.heard_at = now_;
    machine.lease_state->observe(order);
    if (now_ > machine.lease_state->deadline()) {
      boot(id, true);
      return;
    }
    std::visit(
        Overloaded{
            [&](const OpenRun& open) { require(machine.runs.try_emplace(open.run).second, "a run was opened twice"); },
            [&](const Lease& lease) { begin(id, lease); }, [&](const RunTask& task) { perform(id, task); },
            [&](const Recall& recall) { give_back(id, recall.lease); },
            [&](const Revoke& revoke) { stop(id, revoke.lease); },
            [&](const AbortRun& abort) {
              if (machine.runs.contains(abort.run)) machine.runs[abort.run].aborted = true;
              for (const auto& [lease, execution] : machine.work) {
                if (execution.lease.run == abort.run) stop(id, lease);
              }
            },
            [&](const CloseRun& close) {
              if (machine.runs.contains(close.run)) machine.runs[close.run].closing = true;
              close_when_idle(id, close.run);
            },
            [](const auto&) {}},
        order);
  }

  void begin(AgentId id, const Lease& lease) {
    Machine& machine = machines_[id];
    require(machine.runs.contains(lease.run) && !machine.runs[lease.run].closing,
            "a lease came for a run that is not open");
    require(runs_.at(lease.run).plan.run_scripts.setup.empty() || lease.variables.contains("READY"),
            "a test came before set-up");
    require(lease.ahead ? lease.locks.empty() : has_slots_for(id, lease), "an agent's slots were overbooked");
    const auto needs_lock = [&](const LeasedTest& test) {
      if (test.test.name.ends_with("extra")) return false;
      const auto& all = runs_.at(lease.run).suites[lease.suite];
      const auto& constraints = std::ranges::find(all, test.test.name, &TestCase::name)->constraints;
      return constraints && !constraints->locks.empty();
    };
    require(!lease.locks.empty() || std::ranges::none_of(lease.tests, needs_lock), "a test ran without its lock");
    for (const Machine& other : machines_) {
      // Even a frozen agent's tests end soon after its deadline, because its supervisors kill them.
      const bool runs_tests = other.lease_state && now_ <= other.lease_state->deadline() + 1;
      const bool holds =
          std::ranges::any_of(other.work, [](const auto& held) { return !held.second.lease.locks.empty(); });
      require(lease.locks.empty() || !runs_tests || !holds, "a lock was held twice");
    }
    machine.work[lease.id] = {.lease = lease, .is_waiting = true};
    launch_waiting(id);
  }

  bool has_slots_for(AgentId id, const Lease& lease) const {
    std::uint32_t slots = lease.slots;
    for (const auto& [other, execution] : machines_[id].work) slots += execution.is_waiting ? 0 : execution.lease.slots;
    return slots <= machines_[id].profile.slots;
  }

  void launch_waiting(AgentId id) {
    for (auto& [lease_id, execution] : machines_[id].work) {
      if (!execution.is_waiting) continue;
      if (!has_slots_for(id, execution.lease)) return;
      execution.is_waiting = false;
      later(id, between(0, 0.2), [this, id, lease = lease_id] { proceed(id, lease); });
    }
  }

  /// Sends the agent's listing if that is asked for, or is not the run's. Says whether its tests may run.
  bool confirm_listing(AgentId id, const Lease& lease) {
    std::vector<TestCase> tests = runs_.at(lease.run).listing(lease.suite, id);
    const std::string digest = listing_digest(tests);
    if (!lease.tests.empty() && (lease.listing.empty() || lease.listing == digest)) return true;
    send(id, {TestsFound{lease.id, std::move(tests), has_persistent_hosts(lease.suite), 0, digest}});
    return false;
  }

  void close_host(AgentId id, RunId run, const Host& host) {
    if (host.number == 0) return;
    if (host.leaks) send(id, {ProblemSeen{run, {.message = "a tear-down failed"}}});
    if (runs_.at(run).plan.agent_scripts.cleanup.empty()) return send(id, {HostsClosed{run, {{host.number}}}});
    machines_[id].runs.at(run).awaiting_clean_up.push_back({host.number});
  }

  void finish_with_tests(AgentId id, RunId run) {
    Opened& opened = machines_[id].runs.at(run);
    for (const auto& [suite, host] : std::exchange(opened.persistent_hosts, {})) {
      if (!opened.aborted) close_host(id, run, host);
    }
    if (std::exchange(opened.needs_clean_up, false) && fails(runs_.at(run).plan.agent_scripts.cleanup))
      send(id, {ProblemSeen{run, {.message = "the agent's clean-up failed"}}});
    send(id, {HostsClosed{run, std::exchange(opened.awaiting_clean_up, {})}});
  }

  void proceed(AgentId id, LeaseId lease_id) {
    const auto found = machines_[id].work.find(lease_id);
    if (found == machines_[id].work.end()) return;
    auto& [lease, next, own_host, is_waiting] = found->second;
    if (is_full(id)) return stop(id, lease_id);
    machines_[id].runs.at(lease.run).needs_clean_up = true;
    if (next == 0 && !confirm_listing(id, lease)) return end(id, {.lease = lease_id});
    if (next == lease.tests.size()) {
      // The host's tear-down takes a while, after its last result.
      later(id, between(0, 0.3), [this, id, lease_id] {
        const auto execution = machines_[id].work.find(lease_id);
        if (execution == machines_[id].work.end()) return;
        close_host(id, execution->second.lease.run, execution->second.host);
        end(id, {.lease = lease_id});
      });
      return;
    }
    const LeasedTest& test = lease.tests[next++];
    Host& host =
        has_persistent_hosts(lease.suite) ? machines_[id].runs.at(lease.run).persistent_hosts[lease.suite] : own_host;
    if (host.number == 0) host.number = ++executions_;
    host.leaks |= test.test.name.starts_with("leaky");
    send(id, {TestStarted{lease_id, test.id}});
    Attempt attempt{true_outcome(test.test.name, lease.attempt), std::stod(test.test.selector), test.test.name};
    add_cases(test.test, lease.attempt, attempt);
    attempt.host = host.number;
    attempt.started_at = static_cast<Seconds>(++executions_);
    later(id, attempt.duration_s, [this, id, ended = TestEnded{lease_id, test.id, attempt}] {
      if (!machines_[id].work.contains(ended.lease)) return;
      send(id, {ended});
      proceed(id, ended.lease);
    });
  }

  void give_back(AgentId id, LeaseId lease_id) {
    const auto found = machines_[id].work.find(lease_id);
    if (found == machines_[id].work.end()) return;
    auto& [lease, next, host, is_waiting] = found->second;
    if (is_waiting) return end(id, {.lease = lease_id, .handed_back = true, .unstarted = true});
    TestsReturned returned{lease_id};
    if (lease.tests.empty()) return send(id, {returned});
    const std::uint32_t last = lease.tests.back().unit;
    while (last != lease.tests[next > 0 ? next - 1 : 0].unit && lease.tests.back().unit == last) {
      returned.tests.push_back(lease.tests.back().id);
      lease.tests.pop_back();
    }
    send(id, {returned});
  }

  void stop(AgentId id, LeaseId lease) {
    later(id, between(0, 0.05), [this, id, lease] { end(id, {.lease = lease, .handed_back = true}); });
  }

  void end(AgentId id, const LeaseEnded& ended) {
    const auto execution = machines_[id].work.extract(ended.lease);
    if (!execution) return;
    const Lease& lease = execution.mapped().lease;
    if (ended.handed_back && !ended.unstarted) machines_[id].runs.at(lease.run).persistent_hosts.erase(lease.suite);
    send(id, {ended});
    launch_waiting(id);
    close_when_idle(id, lease.run);
  }

  void perform(AgentId id, const RunTask& task) {
    require(machines_[id].runs.contains(task.run), "a duty came for a run that is not open");
    if (machines_[id].tasks_done.emplace(task.run, task.kind).second) {
      runs_.at(task.run).set_ups += task.kind == RunTaskKind::set_up_run ? 1 : 0;
      runs_.at(task.run).clean_ups += task.kind == RunTaskKind::clean_up_run ? 1 : 0;
    }
    later(id, between(0, 2), [this, id, task] {
      if (!machines_[id].runs.contains(task.run)) return;
      const bool cleans_up = task.kind == RunTaskKind::clean_up_run;
      if (cleans_up || task.kind == RunTaskKind::close_hosts) {
        if (is_busy(id, task.run)) return perform(id, task);
        finish_with_tests(id, task.run);
      }
      const bool failed = cleans_up && fails(runs_.at(task.run).plan.run_scripts.cleanup);
      send(id, {RunTaskDone{task.run, task.kind, task.role, failed, {{"READY", "1"}}}});
    });
  }

  bool is_busy(AgentId id, RunId run) const {
    return std::ranges::any_of(machines_[id].work, [&](const auto& held) { return held.second.lease.run == run; });
  }

  void close_when_idle(AgentId id, RunId run) {
    const auto is_due = [this, id, run] {
      return !is_busy(id, run) && machines_[id].runs.contains(run) && machines_[id].runs[run].closing;
    };
    if (!is_due()) return;
    later(id, between(0, 2), [this, id, run, is_due] {
      if (!is_due()) return;
      finish_with_tests(id, run);
      machines_[id].runs.erase(run);
      send(id, {RunClosed{run}});
    });
  }

  // The faults.

  void strike() {
    ++faults_;
    const AgentId id = below(machines_.size());
    Machine& machine = machines_[id];
    const Seconds length_s = one_in(2) ? between(0, 3) : between(0, 25);
    const std::uint32_t kind = below(6);
    if (kind == 0 && scheduler_) {
      scheduler_.reset();
      uncommitted_.clear();
      for (AgentId agent = 0; agent < machines_.size(); ++agent) hang_up_on(agent);
      after(length_s, [this] { start_controller(); });
    } else if (kind == 1 && machine.lease_state) {
      shut_down(id);
      after(length_s, [this, id] { boot(id, false); });
    } else if (kind == 2) {
      machine.frozen_until = std::max(machine.frozen_until, now_ + length_s);
      agenda_.emplace(machine.frozen_until, [&machine] {
        for (const auto& action : std::exchange(machine.after_thaw, {})) action();
      });
    } else if (kind == 3 && machine.connection) {
      machine.cut_off_until = now_ + length_s;
      for (Direction* direction : {&machine.connection->up, &machine.connection->down}) {
        if (!one_in(3)) direction->free_at = std::max(direction->free_at, now_ + length_s);
      }
    } else if (kind == 4) {
      machine.disk_is_full_until = now_ + length_s;
    } else {
      hang_up_on(id);
    }
  }

  std::vector<Machine> machines_;
  Seconds now_ = 0;
  std::multimap<Seconds, std::function<void()>> agenda_;
  std::unique_ptr<Scheduler> scheduler_;
  std::uint32_t epoch_ = 0;
  Direction disk_;
  std::map<RunId, SimulatedRun> runs_;
  std::set<std::uint64_t> uncommitted_;
  std::set<std::uint64_t> stored_;
  std::uint64_t executions_ = 0;
  int faults_ = 0;
};

}  // namespace

std::string simulate(std::uint64_t seed) {
  try {
    Simulation(seed).run();
    return {};
  } catch (const std::exception& broken) {
    return broken.what();
  }
}

}  // namespace muster
