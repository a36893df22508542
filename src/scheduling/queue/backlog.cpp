#include "scheduling/queue/backlog.h"

#include <algorithm>
#include "model/host_lock.h"

namespace muster {
namespace {

// Above the tiers of a WorkQueue. Wide tests go early, while whole agents are still free.
constexpr int wide_tier = 3;
constexpr int retry_tier = 4;
constexpr int discovery_tier = 5;

// A batch travels as one message.
constexpr std::size_t most_tests_in_a_batch = 24'000;

// A lease must fit in one message.
constexpr std::size_t most_tests_in_a_share = 200'000;

// More of a pool's agents may be on their way.
constexpr Seconds longest_pooled_share_s = 120;

// A batch that fills this much of the time left is its slot's last.
constexpr double last_batch_share = 0.75;

}  // namespace

Pace& Backlog::pace(SourceId source) {
  if (source >= paces_.size()) paces_.resize(source + 1);
  return paces_[source];
}

RequirementClassId Backlog::class_for(Strings requirements) {
  std::ranges::sort(requirements);
  requirements.erase(std::ranges::unique(requirements).begin(), requirements.end());
  const auto [found, is_new] = class_ids_.try_emplace(requirements, static_cast<RequirementClassId>(classes_.size()));
  if (is_new) {
    classes_.push_back({.requirements = std::move(requirements)});
    for (AgentId agent = 0; agent < fleet_.size(); ++agent) match(found->second, agent);
  }
  return found->second;
}

LaneId Backlog::lane_for(const LaneTerms& terms) {
  const auto [found, is_new] = lane_ids_.try_emplace(terms, static_cast<LaneId>(lanes_.size()));
  if (is_new) {
    const Pace& source_pace = pace(terms.source);
    const auto shared = source_pace.recallable ? WorkQueue::Order::ranked : WorkQueue::Order::cautious;
    lanes_.push_back(
        {terms, WorkQueue(source_pace, one_slot_ || has_host_lock(terms.locks) ? WorkQueue::Order::as_added : shared)});
  }
  return found->second;
}

const std::vector<RequirementClassId>& Backlog::classes_of(AgentId agent) const {
  static const std::vector<RequirementClassId> none;
  return agent < matches_.size() ? matches_[agent].classes : none;
}

PinId Backlog::pin_for_fixture() {
  pins_.emplace_back();
  return static_cast<PinId>(pins_.size() - 1);
}

PinId Backlog::pin_for_slice(std::optional<AgentId> agent) {
  pins_.push_back({.is_slice = true, .agent = agent});
  return static_cast<PinId>(pins_.size() - 1);
}

void Backlog::restore_pin(PinId pin, std::optional<AgentId> agent, bool used) {
  pins_[pin].agent = agent;
  pins_[pin].used |= used;
  pins_[pin].broken = !agent;
}

bool Backlog::is_broken(LaneId lane) const {
  const std::optional<PinId>& pin = terms(lane).pin;
  return pin && pins_[*pin].broken;
}

void Backlog::add(LaneId lane, const WorkItem& item) {
  lanes_[lane].queue.add(item);
  unarranged_.insert(lane);
}

void Backlog::arrange() {
  for (const LaneId lane : std::exchange(unarranged_, {})) {
    lanes_[lane].queue.arrange();
    refresh(lane);
    news_ = true;
  }
}

void Backlog::put_back(LaneId lane, const WorkItem& item) {
  lanes_[lane].queue.put_back(item);
  refresh(lane);
  news_ = true;
}

void Backlog::reconsider(LaneId lane, GroupId group) {
  lanes_[lane].queue.reconsider(group);
  refresh(lane);
}

void Backlog::match(RequirementClassId requirement_class, AgentId agent) {
  if (agent >= matches_.size()) matches_.resize(fleet_.size());
  const AgentState& member = fleet_[agent];
  Match& known = matches_[agent];
  if (known.benched || !member.takes_work() || !meets_all(member.profile.attributes, requirements(requirement_class)))
    return;
  if (known.classes.empty()) {
    known.slots = member.profile.slots;
    slots_ += known.slots;
  }
  known.classes.push_back(requirement_class);
  classes_[requirement_class].agents.insert(agent);
  classes_[requirement_class].slots += known.slots;
}

void Backlog::rematch(AgentId agent) {
  if (!classes_of(agent).empty()) {
    Match& known = matches_[agent];
    slots_ -= known.slots;
    for (const RequirementClassId requirement_class : std::exchange(known.classes, {})) {
      classes_[requirement_class].agents.erase(agent);
      classes_[requirement_class].slots -= known.slots;
    }
    news_ = true;  // Its slices and retries may now go elsewhere.
  }
  for (RequirementClassId requirement_class = 0; requirement_class < classes_.size(); ++requirement_class)
    match(requirement_class, agent);
}

void Backlog::agent_lost(AgentId agent) {
  for (Pin& pin : pins_) {
    if (pin.agent != agent) continue;
    pin.agent.reset();
    pin.broken = pin.used && !pin.is_slice;
  }
}

void Backlog::bench(AgentId agent) {
  if (agent >= matches_.size()) return;
  matches_[agent].benched = true;
  rematch(agent);
}

bool Backlog::is_able(const Lane& lane, AgentId agent) const {
  return classes_[lane.terms.requirement_class].agents.contains(agent) &&
         !excluded_.contains({lane.terms.source, agent});
}

std::optional<AgentId> Backlog::tied_to(const Lane& lane) const {
  if (!lane.terms.pin) return std::nullopt;
  const Pin& pin = pins_[*lane.terms.pin];
  const bool holds =
      pin.agent && (pin.is_slice ? is_able(lane, *pin.agent) : pin.used || fleet_[*pin.agent].takes_work());
  return holds ? pin.agent : std::nullopt;
}

bool Backlog::has_fixture_on(AgentId agent) const {
  return std::ranges::any_of(pins_, [&](const Pin& pin) { return pin.agent == agent && pin.used && !pin.is_slice; });
}

bool Backlog::pin_allows(const Lane& lane, AgentId agent) const {
  if (!lane.terms.pin) return true;
  const Pin& pin = pins_[*lane.terms.pin];
  if (pin.broken) return false;
  if (pin.agent == agent) return true;
  if (tied_to(lane)) return false;
  const std::optional<PinId>& current = matches_[agent].slice;
  return !pin.is_slice || !current || pins_[*current].agent != agent || pins_[*current].waiting_lanes == 0;
}

bool Backlog::can_serve(LaneId lane_id, AgentId agent) const {
  const Lane& lane = lanes_[lane_id];
  if (!is_able(lane, agent) || !pin_allows(lane, agent)) return false;
  if (lane.terms.avoid != agent || lane.terms.pin) return true;
  return std::ranges::none_of(agents_of(lane.terms.requirement_class),
                              [&](AgentId other) { return other != agent && is_able(lane, other); });
}

bool Backlog::has_candidate(LaneId lane) const {
  return std::ranges::any_of(agents_of(terms(lane).requirement_class),
                             [&](AgentId agent) { return can_serve(lane, agent); });
}

bool Backlog::has_any_candidate(bool unpaused) const {
  return std::ranges::any_of(classes_, [&](const RequirementClass& requirement_class) {
    return std::ranges::any_of(requirement_class.agents, [&](AgentId agent) {
      return (!unpaused || fleet_[agent].paused_because.empty()) &&
             std::ranges::any_of(requirement_class.ranking,
                                 [&](const Place& place) { return can_serve(place.lane, agent); });
    });
  });
}

std::optional<LaneId> Backlog::choose(AgentId agent, const LockTable& locks,
                                      const std::set<LaneId>& passed_over) const {
  std::optional<Place> best;
  std::uint64_t best_slots = 0;
  for (const RequirementClassId id : classes_of(agent)) {
    // What few agents can do comes first.
    const RequirementClass& requirement_class = classes_[id];
    if (best && requirement_class.slots > best_slots) continue;
    const auto open = std::ranges::find_if(requirement_class.ranking, [&](const Place& place) {
      return !passed_over.contains(place.lane) && can_serve(place.lane, agent) &&
             locks.are_free(terms(place.lane).locks, {run_, agent});
    });
    if (open == requirement_class.ranking.end() || (best && requirement_class.slots == best_slots && *best < *open))
      continue;
    best = *open;
    best_slots = requirement_class.slots;
  }
  return best ? std::optional(best->lane) : std::nullopt;
}

/// Each host repeats the source's set-up, so an agent takes at once all that it is likely to run.
Seconds Backlog::share_of(Lane& lane, AgentId agent, Seconds horizon_s) {
  const auto width = [&](AgentId one) {
    return static_cast<double>(std::min(lane.terms.slots, fleet_[one].profile.slots));
  };
  const bool has_had_one = !lane.served.insert(agent).second;
  double others = 0;
  for (const AgentId other : agents_of(lane.terms.requirement_class)) {
    if (!has_had_one && !lane.terms.pin && !lane.served.contains(other) && is_able(lane, other) &&
        fleet_[other].paused_because.empty()) {
      others += width(other) / fleet_[other].slowness;
    }
  }
  const double own = width(agent) / fleet_[agent].slowness;
  const Seconds share_s = others == 0 ? never : std::max(lane.queue.total_s() * own / (own + others), horizon_s * own);
  return fleet_[agent].profile.pool.empty() ? share_s : std::min(share_s, longest_pooled_share_s * own);
}

Backlog::Taken Backlog::take(LaneId lane_id, AgentId agent, Seconds in_flight_s, std::size_t most_tests) {
  Lane& lane = lanes_[lane_id];
  const RequirementClass& requirement_class = classes_[lane.terms.requirement_class];
  Seconds horizon =
      std::max(horizon_s(in_flight_s), requirement_class.total_s / static_cast<double>(requirement_class.slots));
  if (lane.terms.pin) {
    Pin& pin = pins_[*lane.terms.pin];
    pin.agent = agent;
    if (pin.is_slice) matches_[agent].slice = lane.terms.pin;
    horizon = lane.total_s / fleet_[agent].profile.slots;
  }
  const double slowness = fleet_[agent].slowness;
  const Seconds budget_s =
      batch_budget(paces_[lane.terms.source], lane.queue.first_group(), horizon, lane.queue.all_known());
  const BatchLimits limits =
      has_host_lock(lane.terms.locks)
          ? BatchLimits{share_of(lane, agent, horizon), std::min(most_tests, most_tests_in_a_share)}
          : BatchLimits{one_slot_ ? never : budget_s / slowness, std::min(most_tests, most_tests_in_a_batch)};
  Taken taken{lane.queue.take(limits)};
  for (const WorkItem& item : taken.items) taken.expected_s += lane.queue.cost(item) * slowness;
  // A slot that comes back for more pays one more start-up. Without that the last round would leave crumbs.
  if (taken.expected_s < last_batch_share * horizon) taken.expected_s += paces_[lane.terms.source].start_up_s();
  refresh(lane_id);
  return taken;
}

std::vector<WorkItem> Backlog::take_all(LaneId lane) {
  std::vector<WorkItem> items = lanes_[lane].queue.take_all();
  refresh(lane);
  return items;
}

std::vector<LaneId> Backlog::waiting_lanes() const {
  std::vector<LaneId> lanes;
  for (const RequirementClass& requirement_class : classes_) {
    for (const Place& place : requirement_class.ranking) lanes.push_back(place.lane);
  }
  return lanes;
}

std::vector<LaneId> Backlog::starved_lanes() const {
  std::vector<LaneId> lanes;
  for (const RequirementClass& requirement_class : classes_) {
    if (requirement_class.agents.empty() && !requirement_class.ranking.empty())
      lanes.push_back(requirement_class.ranking.begin()->lane);
  }
  return lanes;
}

bool Backlog::has_timings() const {
  return std::ranges::any_of(paces_, [](const Pace& pace) { return pace.samples() > 0; });
}

Seconds Backlog::horizon_s(Seconds in_flight_s) const {
  return (std::max(total_s_, 0.0) + in_flight_s) / static_cast<double>(std::max<std::uint64_t>(slots_, 1));
}

Rank Backlog::rank_of(const Lane& lane) const {
  const LaneTerms& terms = lane.terms;
  if (terms.discovery) return {discovery_tier};
  if (terms.attempt > 1 || terms.suspect) return {retry_tier};
  if (one_slot_) return {};
  if (terms.pin && pins_[*terms.pin].is_slice) return {0, -static_cast<double>(*terms.pin)};
  Rank rank = lane.queue.rank();
  if (terms.alone || terms.slots > 1) rank.tier = wide_tier;
  // Tests behind a lock run in single file, so together they are one long test.
  if (!terms.locks.empty()) rank.length_s = lane.total_s;
  return rank;
}

void Backlog::refresh(LaneId id) {
  Lane& lane = lanes_[id];
  RequirementClass& requirement_class = classes_[lane.terms.requirement_class];
  const Seconds total_s = lane.terms.discovery ? 0 : lane.queue.total_s();
  requirement_class.total_s += total_s - lane.total_s;
  total_s_ += total_s - lane.total_s;
  lane.total_s = total_s;

  const std::optional<Rank> rank = lane.queue.empty() ? std::nullopt : std::optional(rank_of(lane));
  if (rank == lane.rank) return;
  if (lane.rank) {
    requirement_class.ranking.erase({*lane.rank, id});
    --waiting_;
    if (lane.terms.pin) --pins_[*lane.terms.pin].waiting_lanes;
  }
  lane.rank = rank;
  if (rank) {
    requirement_class.ranking.insert({*rank, id});
    ++waiting_;
    if (lane.terms.pin) ++pins_[*lane.terms.pin].waiting_lanes;
  }
}

}  // namespace muster
