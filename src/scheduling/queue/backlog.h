#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "scheduling/fleet/fleet.h"
#include "scheduling/queue/locks.h"
#include "scheduling/queue/work_queue.h"

namespace muster {

/// Numbers the pairs of suite and configuration in a run.
using SourceId = std::uint32_t;
using LaneId = std::uint32_t;
using RequirementClassId = std::uint32_t;
using PinId = std::uint32_t;

/// Units with equal terms may share a lease.
struct LaneTerms {
  SourceId source = 0;
  RequirementClassId requirement_class = 0;
  bool discovery = false;
  std::uint32_t repetition = 0;
  std::uint32_t attempt = 1;
  std::uint32_t slots = 1;
  bool alone = false;
  std::vector<Lock> locks;
  std::optional<PinId> pin;
  std::optional<AgentId> avoid;   ///< Where its tests last failed.
  std::optional<UnitId> suspect;  ///< Its only unit, which may be what killed an agent.
  bool unlisted = false;          ///< Its discovery runs the tests too.

  auto operator<=>(const LaneTerms&) const = default;
};

/// One run's queued work, and which agents may take it.
///
/// Work waits in lanes. A requirement class holds the lanes that have the same requirements, and each agent knows its
/// classes, so finding work for an agent never looks at tests or at other agents. A pin ties some lanes to one agent.
class Backlog {
 public:
  Backlog(RunId run, const Fleet& fleet, bool one_slot) : run_(run), fleet_(fleet), one_slot_(one_slot) {}

  Pace& pace(SourceId source);
  RequirementClassId class_for(Strings requirements);
  LaneId lane_for(const LaneTerms& terms);
  const LaneTerms& terms(LaneId lane) const { return lanes_[lane].terms; }
  const WorkQueue& queue(LaneId lane) const { return lanes_[lane].queue; }
  const Strings& requirements(RequirementClassId requirement_class) const {
    return classes_[requirement_class].requirements;
  }
  const std::set<AgentId>& agents_of(RequirementClassId requirement_class) const {
    return classes_[requirement_class].agents;
  }
  const std::vector<RequirementClassId>& classes_of(AgentId agent) const;

  /// A pin for tests that leave state on their agent for one another.
  PinId pin_for_fixture();

  /// A pin for a slice. It moves when its agent goes, and an agent takes one slice at a time.
  PinId pin_for_slice(std::optional<AgentId> agent);
  void mark_used(PinId pin) { pins_[pin].used = true; }
  void restore_pin(PinId pin, std::optional<AgentId> agent, bool used);
  bool is_broken(LaneId lane) const;

  /// The only agent that may take the lane, while its pin holds.
  std::optional<AgentId> tied_to(LaneId lane) const { return tied_to(lanes_[lane]); }
  bool has_fixture_on(AgentId agent) const;

  /// Items added in bulk count only after `arrange`.
  void add(LaneId lane, const WorkItem& item);
  void arrange();
  void put_back(LaneId lane, const WorkItem& item);
  void reconsider(LaneId lane, GroupId group);

  /// Call when an agent's attributes, slots or state change.
  void rematch(AgentId agent);
  void agent_lost(AgentId agent);
  void exclude(SourceId source, AgentId agent) { excluded_.emplace(source, agent); }
  bool is_excluded(SourceId source, AgentId agent) const { return excluded_.contains({source, agent}); }
  void bench(AgentId agent);

  /// The lane that `agent` should take next, other than those `passed_over`. It may need more slots than are free.
  std::optional<LaneId> choose(AgentId agent, const LockTable& locks, const std::set<LaneId>& passed_over) const;
  bool is_able(LaneId lane, AgentId agent) const { return is_able(lanes_[lane], agent); }
  bool can_serve(LaneId lane, AgentId agent) const;
  bool has_candidate(LaneId lane) const;

  /// Whether any waiting work has an agent, or with `unpaused` one that takes work now.
  bool has_any_candidate(bool unpaused) const;

  struct Taken {
    std::vector<WorkItem> items;
    Seconds expected_s = 0;
  };

  /// `in_flight_s` is the work that the run's current leases still hold.
  Taken take(LaneId lane, AgentId agent, Seconds in_flight_s, std::size_t most_tests);
  std::vector<WorkItem> take_all(LaneId lane);

  std::vector<LaneId> waiting_lanes() const;

  /// A waiting lane of each requirement class that has no agent.
  std::vector<LaneId> starved_lanes() const;
  bool empty() const { return waiting_ == 0; }
  bool is_waiting(LaneId lane) const { return lanes_[lane].rank.has_value(); }
  bool has_timings() const;

  /// How long the queued work and `in_flight_s` take when shared evenly.
  Seconds horizon_s(Seconds in_flight_s) const;

  /// Whether work became available to other agents since the last call.
  void announce() { news_ = true; }
  bool take_news() { return std::exchange(news_, false); }

 private:
  struct Lane {
    LaneTerms terms;
    WorkQueue queue;
    std::set<AgentId> served;  ///< With a host lock, those that have had their share.
    std::optional<Rank> rank;  ///< Set while it is in its requirement class's ranking.
    Seconds total_s = 0;
  };

  struct Place {
    Rank rank;
    LaneId lane = 0;

    bool operator<(const Place& other) const { return rank != other.rank ? rank > other.rank : lane < other.lane; }
  };

  struct RequirementClass {
    Strings requirements;
    std::set<AgentId> agents;
    std::uint64_t slots = 0;
    std::set<Place> ranking;
    Seconds total_s = 0;
  };

  struct Pin {
    bool is_slice = false;
    std::optional<AgentId> agent;
    bool used = false;    ///< A test has finished on its agent.
    bool broken = false;  ///< That agent was lost, and its state with it.
    std::uint32_t waiting_lanes = 0;
  };

  struct Match {
    std::vector<RequirementClassId> classes;
    std::uint32_t slots = 0;
    std::optional<PinId> slice;
    bool benched = false;
  };

  bool is_able(const Lane& lane, AgentId agent) const;
  std::optional<AgentId> tied_to(const Lane& lane) const;
  bool pin_allows(const Lane& lane, AgentId agent) const;
  Seconds share_of(Lane& lane, AgentId agent, Seconds horizon_s);
  void match(RequirementClassId requirement_class, AgentId agent);
  void refresh(LaneId id);
  Rank rank_of(const Lane& lane) const;

  RunId run_;
  const Fleet& fleet_;
  bool one_slot_;
  std::deque<Pace> paces_;
  std::deque<Lane> lanes_;
  std::map<LaneTerms, LaneId> lane_ids_;
  std::set<LaneId> unarranged_;
  std::deque<RequirementClass> classes_;
  std::map<Strings, RequirementClassId> class_ids_;
  std::vector<Pin> pins_;
  std::vector<Match> matches_;
  std::set<std::pair<SourceId, AgentId>> excluded_;
  std::uint64_t slots_ = 0;
  Seconds total_s_ = 0;
  std::size_t waiting_ = 0;
  bool news_ = false;
};

}  // namespace muster
