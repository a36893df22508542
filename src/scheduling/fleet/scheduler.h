#pragma once

#include <cstdint>

#include <map>
#include <memory>
#include <optional>

#include <string>

#include <functional>
#include <utility>
#include <vector>
#include "scheduling/fleet/agent_sessions.h"
#include "scheduling/fleet/dispatcher.h"

namespace muster {

struct Effects {
  Orders orders;                   ///< Those for an agent that is not connected are dropped.
  std::vector<AgentId> lost;       ///< These now hold nothing. Their connections must be closed.
  std::vector<RunUpdate> updates;  ///< To be stored in one commit.
  std::uint64_t serial = 0;        ///< If not 0, to be passed to `committed` after that commit.
};

/// Decides which agent runs which test. It does no I/O and reads no clock: each event comes with the time, and what
/// must be done about it is collected for `take_effects`.
class Scheduler {
 public:
  struct Options {
    bool private_lab = false;  ///< A local run's: one agent, which is never lost, and no other will come.
    std::uint32_t epoch = 0;   ///< Greater at each start, which keeps lease numbers unique.
    LeaseTimes times;

    /// Makes the run of a plan that has load in place of tests.
    std::function<std::unique_ptr<ScheduledRun>(Submission, LabState&, Seconds now)> make_load_run;
  };

  explicit Scheduler(Options options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;

  /// Adds an agent, or changes the one of that name. Its running tests are left alone.
  AgentId set_agent(AgentProfile profile, Seconds now);
  void remove_agent(AgentId agent, Seconds now);
  const Fleet& fleet() const { return lab_.fleet; }

  /// Adds a pool, or changes the one of that name. Work that a pool could serve waits for it.
  void set_pool(AgentPool pool);
  std::uint32_t desired_in(const std::string& pool, Seconds now) const;

  /// Whether some run would lose by the agent's going.
  bool is_needed(AgentId agent) const;

  /// Has an agent clean up and hand in its files for the runs that do not need it, without waiting for them to end.
  void close_runs_on(AgentId agent);

  /// Has an agent finish what it must and close its runs, before it restarts. Runs wait for it meanwhile.
  void drain(AgentId agent, Seconds now);

  /// After a restart: this agent may hold leases. Resumed runs and all locks wait until it says, or counts as lost.
  void await_agent(AgentId agent, Seconds now);

  /// Keeps or adopts what the agent still holds, and takes back the rest.
  void agent_connected(AgentId agent, const Resumption& resumption, Seconds now);

  /// Its leases stand for a moment, in case it comes straight back.
  void agent_disconnected(AgentId agent, Seconds now);

  /// Drops repeats, and whatever is about a lease or run that the agent does not hold.
  void receive(AgentId agent, ReportBatch report_batch, Seconds now);

  void submit(Submission submission, Seconds now);

  /// False if the run is not live.
  bool cancel(RunId run, const std::string& reason, Seconds now);

  /// For a resumed run, which waits for them.
  void supply_secrets(RunId run, StringMap secrets, Seconds now);

  void committed(std::uint64_t serial, Seconds now);

  /// Call a few times a second.
  void tick(Seconds now);

  Effects take_effects();
  std::optional<Progress> progress(RunId run, Seconds now) const;

  std::vector<TestAtWork> tests_at_work(Seconds now) const;

  bool is_open_on(RunId run, AgentId agent) const;

 private:
  void receive_report(AgentId agent, Report report, Seconds now);
  void set_pause(AgentId agent, std::string reason);
  void reconcile_runs(AgentId agent, const Resumption& resumption);
  void reconcile_leases(AgentId agent, const Resumption& resumption, Seconds now);
  void take_back(AgentId agent, Loss loss, bool with_locks);
  void lose(AgentId agent, Loss loss);
  void lose_lease(LeaseId lease, Loss loss);
  void release(LeaseId lease);
  void rematch(AgentId agent);
  void advance(std::optional<AgentId> freed, Seconds now);
  bool end_runs_that_are_over();

  std::function<std::unique_ptr<ScheduledRun>(Submission, LabState&, Seconds now)> make_load_run_;
  LabState lab_;
  AgentSessions sessions_{lab_};
  Holdings holdings_{lab_.fleet};
  std::map<RunId, std::unique_ptr<ScheduledRun>> runs_;
  std::map<RunId, Run*> test_runs_;  ///< Those of `runs_` that hand out leases.
  Dispatcher dispatcher_;
  bool offer_to_all_ = false;
  Effects effects_;
};

}  // namespace muster
