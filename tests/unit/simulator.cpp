#include "simulator.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <random>
#include <stdexcept>

#include "base/error.h"
#include "base/overloaded.h"
#include "core/scheduler.h"
#include "core/tenancy.h"

namespace muster {
namespace {

constexpr Seconds faults_end_at = 60;
constexpr Seconds give_up_at = 1500;
constexpr Seconds agent_patience_s = 5;

void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::logic_error(otherwise);
}

/// A test's name says what it does, and its selector how long that takes.
Outcome true_outcome(const std::string& name, std::uint32_t attempt) {
  return name.starts_with("broken") || (name.starts_with("flaky") && attempt == 1) ? Outcome::failed : Outcome::passed;
}

struct StoredRun {
  Plan plan;
  std::vector<std::vector<TestCase>> suites;
  std::vector<RunEvent> events;
  std::vector<Checkpoint> checkpoints;
  std::set<TestId> settled;
  std::optional<ExitCode> end;
  bool cancelled = false;
  int set_ups = 0;
  int clean_ups = 0;
};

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

struct Execution {
  Lease lease;
  std::size_t next = 0;
};

struct Machine {
  AgentProfile profile;
  std::optional<Tenancy> tenancy;
  std::uint64_t life = 0;  ///< Changes when all its work vanishes.
  std::shared_ptr<Connection> connection;
  std::shared_ptr<Connection> as_controller_sees_it;
  std::map<LeaseId, Execution> work;
  std::map<RunId, bool> closing;
  std::set<std::pair<RunId, DutyKind>> duties_done;
  Seconds heard_at = 0;
  Seconds frozen_until = 0;
  std::vector<std::function<void()>> after_thaw;  ///< In order, as a socket keeps it.
  Seconds cut_off_until = 0;
  bool may_hold_leases = false;  ///< As stored.
};

class Simulation {
 public:
  explicit Simulation(std::uint64_t seed) : random_(seed), machines_(2 + below(4)) {}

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
    for (const auto& [id, run] : runs_) audit(run);
  }

 private:
  std::uint32_t below(std::size_t limit) { return static_cast<std::uint32_t>(random_() % limit); }
  bool one_in(std::uint32_t count) { return below(count) == 0; }
  Seconds between(Seconds least, Seconds most) { return least + ((most - least) * below(1'000'000) / 1e6); }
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

  std::vector<TestCase> make_tests() {
    std::vector<TestCase> tests(1 + below(40));
    for (std::uint32_t index = 0; index < tests.size(); ++index) {
      TestCase& test = tests[index];
      const std::array kinds{"broken", "flaky", "sound"};
      test.name = fmt::format("{}{}", kinds.at(std::min(below(30), 2U)), index);
      test.selector = std::to_string(one_in(8) ? between(1, 9) : between(0, 0.5));
      test.group = std::to_string(index / 5);
      if (one_in(6)) test.together = test.group;
      if (one_in(6)) test.constrain().locks = {{"lock"}};
      if (one_in(20)) test.constrain().slots = 2;
      if (one_in(40)) test.constrain().alone = true;
      if (one_in(15)) test.constrain().require = {"kind=1"};
      if (test.together.empty() && index > 0 && tests[index - 1].together.empty() && one_in(10))
        test.constrain().after = {index - 1};
    }
    return tests;
  }

  void submit() {
    if (!scheduler_) {
      after(1, [this] { submit(); });
      return;
    }
    const auto id = static_cast<RunId>(runs_.size() + 1);
    StoredRun& run = runs_[id];
    run.plan.retry.retries = below(2);
    run.plan.fail_fast = one_in(10);
    run.plan.wait_s = 200;
    if (one_in(3)) run.plan.slicing = {static_cast<Slicing>(below(5))};
    if (one_in(3)) run.plan.run_scripts = {{"set-up"}, {"clean-up"}};
    if (one_in(4)) run.plan.roles = {{"web", {"kind=0"}}};
    for (std::uint32_t suites = 1 + below(3); suites > 0; --suites) {
      run.plan.suites.push_back({.name = std::to_string(suites), .configurations = {{}}});
      run.suites.push_back(make_tests());
    }
    scheduler_->submit({id, std::to_string(below(2)), run.plan}, now_);
    if (!one_in(12)) return;
    after(between(0, 20), [this, id] {
      if (scheduler_) runs_[id].cancelled = scheduler_->cancel(id, "cancelled", now_);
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
        if (const auto* ended = std::get_if<AttemptEnded>(&event)) uncommitted_.insert(ended->attempt.host);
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
    StoredRun& run = runs_.at(update.run);
    require(!run.end, "something was stored after a run's end");
    run.checkpoints.insert(run.checkpoints.end(), update.checkpoints.begin(), update.checkpoints.end());
    for (const RunEvent& event : update.events) {
      run.events.push_back(event);
      if (const auto* ended = std::get_if<AttemptEnded>(&event)) {
        uncommitted_.erase(ended->attempt.host);
        require(stored_.insert(ended->attempt.host).second, "a result was stored twice");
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
      for (const LeasedTest& test : lease->tests)
        require(!runs_[lease->run].settled.contains(test.id), "a finished test was run again");
    }
    if (const auto* acknowledged = std::get_if<Acknowledge>(&order);
        acknowledged != nullptr && connection == machine.connection) {
      for (const auto& bulletin : machine.tenancy->unacknowledged()) {
        for (const Report& report : bulletin->reports) {
          const auto* ended = std::get_if<TestEnded>(&report);
          require(bulletin->number > acknowledged->number || ended == nullptr ||
                      !uncommitted_.contains(ended->attempt.host),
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
    if (machine.tenancy && now_ > machine.tenancy->deadline()) boot(id, true);
    if (machine.tenancy && life.value_or(machine.life) == machine.life) action();
  }

  void shut_down(AgentId id) {
    Machine& machine = machines_[id];
    hang_up(id);
    machine.tenancy.reset();
    machine.work.clear();
    machine.closing.clear();
    machine.duties_done.clear();
    ++machine.life;
  }

  void boot(AgentId id, bool gave_up) {
    shut_down(id);
    machines_[id].tenancy.emplace(random_(), gave_up, now_);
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
    carry(connection->up, [this, id, connection, resumption = machine.tenancy->resumption()] {
      if (!connection->controller_open) return;
      connection->greeted = machines_[id].may_hold_leases = true;
      scheduler_->agent_connected(id, resumption, now_);
    });
    for (const auto& bulletin : machine.tenancy->unacknowledged()) transmit(id, *bulletin);
  }

  void transmit(AgentId id, const Bulletin& bulletin) {
    const std::shared_ptr<Connection> connection = machines_[id].connection;
    for (int copies = one_in(20) ? 2 : 1; connection && copies > 0; --copies) {
      carry(connection->up, [this, id, connection, bulletin] {
        if (connection->controller_open) scheduler_->receive(id, bulletin, now_);
      });
    }
  }

  void send(AgentId id, std::vector<Report> reports) {
    transmit(id, *machines_[id].tenancy->seal(std::move(reports), {}, now_));
  }

  void later(AgentId id, Seconds delay, const std::function<void()>& action) {
    after(delay, [=, this, life = machines_[id].life] { when_awake(id, action, life); });
  }

  void obey(AgentId id, const Order& order) {
    Machine& machine = machines_[id];
    machine.heard_at = now_;
    machine.tenancy->observe(order);
    if (now_ > machine.tenancy->deadline()) {
      boot(id, true);
      return;
    }
    std::visit(Overloaded{[&](const OpenRun& open) {
                            require(machine.closing.emplace(open.run, false).second, "a run was opened twice");
                          },
                          [&](const Lease& lease) { begin(id, lease); }, [&](const Duty& duty) { perform(id, duty); },
                          [&](const Recall& recall) { give_back(id, recall.lease); },
                          [&](const Revoke& revoke) { stop(id, revoke.lease); },
                          [&](const AbortRun& abort) {
                            for (const auto& [lease, execution] : machine.work) {
                              if (execution.lease.run == abort.run) stop(id, lease);
                            }
                          },
                          [&](const CloseRun& close) {
                            if (machine.closing.contains(close.run)) machine.closing[close.run] = true;
                            close_when_idle(id, close.run);
                          },
                          [](const auto&) {}},
               order);
  }

  void begin(AgentId id, const Lease& lease) {
    Machine& machine = machines_[id];
    require(machine.closing.contains(lease.run) && !machine.closing[lease.run],
            "a lease came for a run that is not open");
    require(runs_[lease.run].plan.run_scripts.setup.empty() || lease.variables.contains("READY"),
            "a test came before set-up");
    std::uint32_t slots = lease.slots;
    for (const auto& [other, execution] : machine.work) slots += execution.lease.slots;
    require(slots <= machine.profile.slots, "an agent's slots were overbooked");
    const auto needs_lock = [&](const LeasedTest& test) {
      const auto& all = runs_[lease.run].suites[lease.suite];
      const auto& constraints = std::ranges::find(all, test.test.name, &TestCase::name)->constraints;
      return constraints && !constraints->locks.empty();
    };
    require(!lease.locks.empty() || std::ranges::none_of(lease.tests, needs_lock), "a test ran without its lock");
    for (const Machine& other : machines_) {
      // Even a frozen agent's tests end soon after its deadline, because its supervisors kill them.
      const bool runs_tests = other.tenancy && now_ <= other.tenancy->deadline() + 1;
      const bool holds =
          std::ranges::any_of(other.work, [](const auto& held) { return !held.second.lease.locks.empty(); });
      require(lease.locks.empty() || !runs_tests || !holds, "a lock was held twice");
    }
    machine.work[lease.id] = {lease};
    later(id, between(0, 0.2), [this, id, lease = lease.id] { proceed(id, lease); });
  }

  void proceed(AgentId id, LeaseId lease_id) {
    const auto found = machines_[id].work.find(lease_id);
    if (found == machines_[id].work.end()) return;
    auto& [lease, next] = found->second;
    if (lease.tests.empty())
      send(id, {TestsFound{lease_id, runs_[lease.run].suites[lease.suite], lease.suite % 2 == 0}});
    if (next == lease.tests.size()) {
      end(id, {.lease = lease_id});
      return;
    }
    const LeasedTest& test = lease.tests[next++];
    send(id, {TestStarted{lease_id, test.id}});
    Attempt attempt{true_outcome(test.test.name, lease.attempt), std::stod(test.test.selector), test.test.name};
    attempt.host = ++executions_;
    later(id, attempt.duration_s, [this, id, ended = TestEnded{lease_id, test.id, attempt}] {
      if (!machines_[id].work.contains(ended.lease)) return;
      send(id, {ended});
      proceed(id, ended.lease);
    });
  }

  void give_back(AgentId id, LeaseId lease_id) {
    const auto found = machines_[id].work.find(lease_id);
    if (found == machines_[id].work.end()) return;
    auto& [lease, next] = found->second;
    TestsReturned returned{lease_id};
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
    send(id, {ended});
    close_when_idle(id, execution.mapped().lease.run);
  }

  void perform(AgentId id, const Duty& duty) {
    require(machines_[id].closing.contains(duty.run), "a duty came for a run that is not open");
    if (machines_[id].duties_done.emplace(duty.run, duty.kind).second) {
      runs_[duty.run].set_ups += duty.kind == DutyKind::set_up_run ? 1 : 0;
      runs_[duty.run].clean_ups += duty.kind == DutyKind::clean_up_run ? 1 : 0;
    }
    later(id, between(0, 2),
          [this, id, duty] { send(id, {DutyDone{duty.run, duty.kind, duty.role, false, {{"READY", "1"}}}}); });
  }

  void close_when_idle(AgentId id, RunId run) {
    later(id, between(0, 0.3), [this, id, run] {
      Machine& machine = machines_[id];
      const bool busy =
          std::ranges::any_of(machine.work, [&](const auto& held) { return held.second.lease.run == run; });
      if (busy || !machine.closing.contains(run) || !machine.closing[run]) return;
      machine.closing.erase(run);
      send(id, {RunClosed{run}});
    });
  }

  // The faults, and the final account.

  void strike() {
    ++faults_;
    const AgentId id = below(machines_.size());
    Machine& machine = machines_[id];
    const Seconds length_s = one_in(2) ? between(0, 3) : between(0, 25);
    const std::uint32_t kind = below(5);
    if (kind == 0 && scheduler_) {
      scheduler_.reset();
      uncommitted_.clear();
      for (AgentId agent = 0; agent < machines_.size(); ++agent) hang_up_on(agent);
      after(length_s, [this] { start_controller(); });
    } else if (kind == 1 && machine.tenancy) {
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
    } else {
      hang_up_on(id);
    }
  }

  void audit(const StoredRun& run) const {
    Strings names;
    std::map<TestId, std::vector<Outcome>> attempts;
    bool all_well = true;
    bool has_errors = false;
    for (const RunEvent& event : run.events) {
      if (const auto* listed = std::get_if<TestsListed>(&event)) {
        for (const ListedTest& test : listed->tests) names.push_back(test.name);
      } else if (const auto* ended = std::get_if<AttemptEnded>(&event)) {
        require(names.at(ended->test) == ended->attempt.message, "a result went to the wrong test");
        attempts[ended->test].push_back(ended->attempt.outcome);
      } else if (const auto* problem = std::get_if<Problem>(&event)) {
        has_errors |= problem->severity != Severity::note;
      } else if (const auto* verdict = std::get_if<Verdict>(&event)) {
        const std::vector<Outcome>& tried = attempts[verdict->test];
        const bool is_green = verdict->outcome == Outcome::passed || verdict->outcome == Outcome::flaky;
        require(!is_green || (!tried.empty() && tried.back() == Outcome::passed), "a test passed without passing");
        require(tried.size() <= 1 + run.plan.retry.retries, "a test had too many attempts");
        require(verdict->outcome != Outcome::crashed || faults_ >= 2, "a test was blamed for one lost agent");
        require(verdict->outcome != Outcome::not_run || run.cancelled || run.plan.fail_fast,
                "a test was not run: " + verdict->reason);
        all_well &= is_green;
      }
    }
    std::size_t all_tests = 0;
    for (const std::vector<TestCase>& suite : run.suites) all_tests += suite.size();
    require(run.settled.size() == names.size(), "a test got no verdict");
    require(names.size() == all_tests || (names.size() < all_tests && run.end != ExitCode::passed),
            "tests were lost or doubled");
    require((run.end == ExitCode::passed) == (all_well && !has_errors && !run.cancelled) || (run.cancelled && all_well),
            "the exit code disagrees with the verdicts");
    require(run.set_ups == 0 || run.clean_ups > 0 || has_errors, "a set-up was never cleaned up");
    require(faults_ > 0 || (run.set_ups <= 1 && run.clean_ups <= 1), "a script ran twice");
  }

  std::mt19937_64 random_;
  std::vector<Machine> machines_;
  Seconds now_ = 0;
  std::multimap<Seconds, std::function<void()>> agenda_;
  std::unique_ptr<Scheduler> scheduler_;
  std::uint32_t epoch_ = 0;
  Direction disk_;
  std::map<RunId, StoredRun> runs_;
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
