#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "core/fleet.h"
#include "core/history.h"
#include "core/locks.h"
#include "core/messages.h"

namespace muster {

class Run;
struct Submission;

/// What became of one run since the last `take_effects`.
struct RunUpdate {
  RunId run = 0;
  std::vector<RunEvent> events;
  std::vector<History> results;  ///< With its last event, the additions to history.
};

struct Effects {
  std::vector<std::pair<AgentId, Order>> orders;
  std::vector<RunUpdate> updates;
};

/// Decides which agent runs which test. It does no I/O and reads no clock: each event comes with the time, and what
/// must be done about it is collected for `take_effects`.
class Scheduler {
 public:
  /// A private lab is a local run's: one agent, and no other will come.
  explicit Scheduler(bool private_lab = false);
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  ~Scheduler();

  /// Adds an agent, or changes the one of that name. Its running tests are left alone.
  AgentId set_agent(AgentProfile profile, Seconds now);
  void agent_connected(AgentId agent, Seconds now);

  /// Its tests return to the queue. That says nothing about them, so it uses up no retry.
  void agent_lost(AgentId agent, Seconds now);
  void remove_agent(AgentId agent);
  std::optional<AgentId> find_agent(const std::string& name) const;
  const Fleet& fleet() const { return fleet_; }

  void submit(Submission submission, Seconds now);

  /// False if the run is not live.
  bool cancel(RunId run, const std::string& reason, Seconds now);

  /// Drops whatever is about a lease or run that the agent does not hold.
  void receive(AgentId agent, std::vector<Report> reports, Seconds now);

  /// Call a few times a second.
  void tick(Seconds now);

  Effects take_effects();
  std::optional<Progress> progress(RunId run, Seconds now) const;

 private:
  struct Share {
    std::uint64_t slots = 0;
    LeaseId last_lease = 0;

    auto operator<=>(const Share&) const = default;
  };

  struct LiveRun {
    std::unique_ptr<Run> run;
    std::string user;
    Share share;
    std::set<AgentId> open_on;
    bool closing = false;
    bool aborting = false;
  };

  struct Holding {
    LockHolder holder;
    std::uint32_t slots = 0;
    std::vector<Lock> locks;
  };

  enum class Offer : std::uint8_t { taken, declined, reserved };

  void receive(AgentId agent, Report report, Seconds now);
  void agent_changed(AgentId agent, Seconds now);
  void release(LeaseId lease);
  void advance(std::optional<AgentId> freed, Seconds now);
  void dispatch(std::vector<AgentId> agents, Seconds now);
  bool give_work(AgentId agent, Seconds now);
  Offer offer(RunId id, LiveRun& live, AgentId agent, Seconds now);
  void close(RunId id, LiveRun& live);

  bool private_lab_;
  Fleet fleet_;
  std::unordered_map<std::string, AgentId> agent_ids_;
  std::map<RunId, LiveRun> runs_;
  std::map<std::string, Share> users_;
  std::unordered_map<LeaseId, Holding> leases_;
  std::set<AgentId> idle_;  ///< Agents with a free slot, for which there was no work.
  LockTable locks_;
  bool offer_to_all_ = false;
  LeaseId last_lease_ = 0;
  Effects effects_;
};

}  // namespace muster
