#include "scheduling/fleet/fleet.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/plan/features.h"

namespace muster {
namespace {

constexpr std::size_t most_agents_shown = 5;

struct Candidate {
  std::string name;
  std::string_view state;
  Strings gaps;
  std::string remark;  ///< These two are for one without gaps.
  std::string hint;
};

Strings gaps_of(const Attributes& attributes, const Strings& requirements) {
  Strings gaps;
  for (const std::string& text : requirements) {
    const Requirement requirement(text);
    if (requirement.met_by(attributes)) continue;
    if (const std::string feature = feature_in(text); !feature.empty()) {
      gaps.push_back(fmt::format("the feature \"{}\" (upgrade Muster there)", feature));
      continue;
    }
    const auto has = attributes.find(requirement.name());
    gaps.push_back(
        has == attributes.end() ? text : fmt::format("{} (has {})", text, describe_attribute(has->first, has->second)));
  }
  return gaps;
}

}  // namespace

std::string_view AgentState::state() const {
  if (!connected) return "disconnected";
  if (draining) return "restarting";
  if (profile.offline) return "offline";
  return used_slots > 0 || reserved ? "running" : "ready";
}

bool AgentPool::is_meant_for(const Strings& requirements) const {
  return only_for.empty() || std::ranges::any_of(requirements, [&](const std::string& text) {
           return std::ranges::count(only_for, Requirement(text).name()) > 0;
         });
}

std::optional<AgentId> find_member(const Fleet& fleet, const std::string& name) {
  const auto found = std::ranges::find_if(fleet, [&](const AgentState& member) { return member.profile.name == name; });
  return found == fleet.end() ? std::nullopt : std::optional(static_cast<AgentId>(found - fleet.begin()));
}

std::string explain_no_match(const Fleet& fleet, const Strings& requirements, const AgentPools& pools) {
  std::vector<Candidate> candidates;
  candidates.reserve(pools.size() + fleet.size());
  for (const AgentPool& pool : pools) {
    Candidate& candidate = candidates.emplace_back(
        Candidate{pool.name, "pool", gaps_of(pool.attributes, requirements), "matches, but its agents do not",
                  fmt::format("have the pool {} put right; `muster pools` shows its state", pool.name)});
    if (!pool.is_meant_for(requirements)) {
      candidate.remark = "is only for work that requires " + join(pool.only_for, " or ");
      candidate.hint = "to use it, add --require " + pool.only_for.front();
    } else if (pool.keeps_failing) {
      candidate.remark = "cannot start agents: " + pool.reason;
    }
  }
  for (const AgentState& member : fleet) {
    if (member.removed) continue;
    const std::string& name = member.profile.name;
    candidates.push_back({name, member.state(), gaps_of(member.profile.attributes, requirements), "matches",
                          fmt::format("{} {}, or let the run wait for it with --wait",
                                      member.connected ? "run `muster agents online` for" : "start", name)});
  }
  if (candidates.empty()) return "no agent has joined\nhint: start one with `muster agent --join TOKEN`\n";
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) { return candidate.gaps.size(); });
  candidates.resize(std::min(candidates.size(), most_agents_shown));

  std::size_t width = 0;
  for (const Candidate& candidate : candidates) width = std::max(width, candidate.name.size());
  std::string text;
  for (const Candidate& candidate : candidates) {
    text += fmt::format("{:{}}  {:12}  {}\n", candidate.name, width, candidate.state,
                        candidate.gaps.empty() ? candidate.remark : "lacks " + join(candidate.gaps, ", "));
  }
  const Candidate& closest = candidates.front();
  return fmt::format("{}hint: {}\n", text,
                     closest.gaps.empty() ? closest.hint : "give an agent what it lacks, or change the requirement");
}

}  // namespace muster
