#include "core/fleet.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster {
namespace {

constexpr std::size_t most_agents_shown = 5;

struct Candidate {
  const Member* member = nullptr;
  Strings gaps;
};

Strings gaps_of(const Attributes& attributes, const Strings& requirements) {
  Strings gaps;
  for (const std::string& text : requirements) {
    const Requirement requirement(text);
    if (requirement.met_by(attributes)) continue;
    const auto has = attributes.find(requirement.name());
    gaps.push_back(
        has == attributes.end() ? text : fmt::format("{} (has {})", text, describe_attribute(has->first, has->second)));
  }
  return gaps;
}

}  // namespace

std::string_view Member::state() const {
  if (!connected) return "disconnected";
  if (profile.offline) return "offline";
  return used_slots > 0 || reserved ? "running" : "ready";
}

std::optional<AgentId> find_member(const Fleet& fleet, const std::string& name) {
  const auto found = std::ranges::find_if(fleet, [&](const Member& member) { return member.profile.name == name; });
  return found == fleet.end() ? std::nullopt : std::optional(static_cast<AgentId>(found - fleet.begin()));
}

std::string explain_no_match(const Fleet& fleet, const Strings& requirements) {
  std::vector<Candidate> candidates;
  for (const Member& member : fleet) {
    if (!member.removed) candidates.push_back({&member, gaps_of(member.profile.attributes, requirements)});
  }
  if (candidates.empty()) return "no agent has joined\nhint: start one with `muster agent --join TOKEN`\n";
  std::ranges::stable_sort(candidates, {}, [](const Candidate& candidate) { return candidate.gaps.size(); });
  candidates.resize(std::min(candidates.size(), most_agents_shown));

  std::size_t width = 0;
  for (const Candidate& candidate : candidates) width = std::max(width, candidate.member->profile.name.size());
  std::string text;
  for (const auto& [member, gaps] : candidates) {
    text += fmt::format("{:{}}  {:12}  {}\n", member->profile.name, width, member->state(),
                        gaps.empty() ? "matches" : "lacks " + join(gaps, ", "));
  }
  const auto& [closest, gaps] = candidates.front();
  if (!gaps.empty()) return text + "hint: give an agent what it lacks, or change the requirement\n";
  return text + fmt::format("hint: {} {}, or let the run wait for it with --wait\n",
                            closest->connected ? "run `muster agents online` for" : "start", closest->profile.name);
}

}  // namespace muster
