#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "model/run_account.h"
#include "scheduling/queue/locks.h"
#include "scheduling/run/submission.h"

namespace muster {

class LoadRun;

/// What became of one run since the last `take_effects`.
struct RunUpdate {
  RunId run = 0;
  std::vector<RunEvent> events;
  std::vector<History> results;  ///< With its last event, the additions to history.
  std::vector<Checkpoint> checkpoints;
  RunTotals totals;
};

struct TestAtWork {
  RunId run = 0;
  std::string name;
  RunningTest test;
};

struct Effects {
  std::vector<std::pair<AgentId, Order>> orders;  ///< Those for an agent that is not connected are dropped.
  std::vector<AgentId> lost;                      ///< These now hold nothing. Their connections must be closed.
  std::vector<RunUpdate> updates;                 ///< To be stored in one commit.
  std::uint64_t serial = 0;                       ///< If not 0, to be passed to `committed` after that commit.
};

/// Decides which agent runs which test. It does no I/O and reads no clock: each event comes with the time, and what
/// must be done about it is collected for `take_effects`.
class Scheduler {
 public:
  struct Options {
    bool private_lab = false;  ///< A local run's: one agent, which is never lost, and no other will come.
    std::uint32_t epoch = 0;   ///< Greater at each start, which keeps lease numbers unique.
  };

  explicit Scheduler(Options options);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Adds an agent, or changes the one of that name. Its running tests are left alone.
  AgentId set_agent(AgentProfile profile, Seconds now);
  void remove_agent(AgentId agent, Seconds now);
  const Fleet& fleet() const { return fleet_; }

  /// Adds a pool, or changes the one of that name. Work that a pool could serve waits for it.
  void set_pool(AgentPool pool);
  std::uint32_t desired_in(const std::string& pool, Seconds now) const;

  /// Whether some run would lose by the agent's going.
  bool is_needed(AgentId agent) const;

  /// Has an agent that is not needed clean up and hand in its files, without waiting for its runs to end.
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

  void committed(std::uint64_t serial, Seconds now);

  /// Call a few times a second.
  void tick(Seconds now);

  Effects take_effects();
  std::optional<Progress> progress(RunId run, Seconds now) const;

  std::vector<TestAtWork> tests_at_work(Seconds now) const;

  bool is_open_on(RunId run, AgentId agent) const;

 private:
  struct LiveRun;

  struct Share {
    std::uint64_t slots = 0;
    LeaseId last_lease = 0;

    auto operator<=>(const Share&) const = default;
  };

  struct Holding {
    LockHolder holder;
    std::uint32_t slots = 0;
    std::vector<Lock> locks;
    bool revoked = false;  ///< Its results count for nothing, but it fills slots until the agent has stopped it.
  };

  struct Contact {
    std::uint64_t session = 0;
    std::uint64_t received = 0;  ///< The number of its latest report batch.
    Seconds heard_at = 0;
    std::optional<Seconds> hung_up_at;
    bool present = false;  ///< It is connected, or may still hold something.
    std::set<LeaseId> leases;
    RunId last_known_to = 0;  ///< Once it is removed, the newest run that was live then.
  };

  struct Receipt {
    std::uint64_t serial = 0;
    AgentId agent = 0;
    std::uint64_t session = 0;
    std::uint64_t number = 0;
  };

  enum class Offer : std::uint8_t { taken, declined, reserved };

  // scheduler_agents.cpp
  AgentId make_room();
  void receive(AgentId agent, Report report, Seconds now);
  void set_pause(AgentId agent, std::string reason);
  void reconcile_runs(AgentId agent, const Resumption& resumption);
  void reconcile_leases(AgentId agent, const Resumption& resumption, Seconds now);
  void take_back(AgentId agent, Loss loss, bool with_locks);
  void lose(AgentId agent, Loss loss);
  void expire_agents(Seconds now);
  void rematch(AgentId agent);
  void close_unneeded_runs_on(AgentId agent);

  // scheduler.cpp
  void hold(LeaseId lease, Holding holding);
  void release(LeaseId lease);
  void advance(std::optional<AgentId> freed, Seconds now);
  void advance_loads(Seconds now);
  bool step(LiveRun& live, Seconds now);
  void dispatch(std::vector<AgentId> agents, Seconds now);
  void deal(std::vector<AgentId> agents, Seconds now);
  bool give_work(AgentId agent, Seconds now);
  Offer offer(LiveRun& live, AgentId agent, Seconds now);

  bool private_lab_;
  Fleet fleet_;
  AgentPools pools_;
  std::vector<Contact> contacts_;
  std::unordered_map<std::string, AgentId> agent_ids_;
  std::set<AgentId> awaited_;
  std::map<RunId, std::unique_ptr<LiveRun>> runs_;
  std::map<RunId, std::unique_ptr<LoadRun>> loads_;
  std::map<std::string, Share> users_;
  std::unordered_map<LeaseId, Holding> leases_;
  std::set<AgentId> idle_;  ///< Agents with a free slot, for which there was no work.
  LockTable locks_;
  bool offer_to_all_ = false;
  LeaseId last_lease_;
  std::optional<Seconds> ticked_at_;
  std::uint64_t serial_ = 1;  ///< Of the effects being collected.
  std::uint64_t committed_ = 0;
  std::deque<Receipt> receipts_;
  Effects effects_;
};

}  // namespace muster
