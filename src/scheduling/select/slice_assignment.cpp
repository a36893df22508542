#include "scheduling/select/slice_assignment.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <unordered_map>

#include <set>
#include "base/crypto.h"
#include "model/plan/one_test.h"
#include "scheduling/queue/pace.h"
#include "scheduling/select/slicing.h"

namespace muster {
namespace {

struct Pieces {
  std::vector<Piece> pieces;
  std::vector<std::vector<SelectedTest*>> tests;
  std::uint32_t without_time = 0;
};

std::string bond_of(const TestCase& test) {
  if (test.constraints && !test.constraints->colocate.empty()) return "colocate " + test.constraints->colocate;
  return test.together.empty() ? "" : "together " + test.together;
}

struct Entry {
  SelectedTest* selected = nullptr;
  std::uint32_t source = 0;
  std::optional<Seconds> expected_s;
};

/// Joins bonded tests. One with no time counts as the mean of the others.
Pieces into_pieces(const std::vector<Entry>& entries) {
  Pieces result;
  Seconds known_s = 0;
  for (const Entry& entry : entries) {
    known_s += entry.expected_s.value_or(0);
    if (!entry.expected_s) ++result.without_time;
  }
  const std::size_t known = entries.size() - result.without_time;
  const Seconds mean_s = known > 0 ? known_s / static_cast<double>(known) : 1;
  std::map<std::pair<std::uint32_t, std::string>, std::size_t> bonded;
  for (const Entry& entry : entries) {
    const std::string bond = bond_of(entry.selected->test);
    std::size_t index = result.pieces.size();
    if (!bond.empty()) index = bonded.try_emplace({entry.source, bond}, index).first->second;
    if (index == result.pieces.size()) {
      result.pieces.push_back({.tests = 0, .source = entry.source});
      result.tests.emplace_back();
    }
    ++result.pieces[index].tests;
    result.pieces[index].expected_s += std::max(entry.expected_s.value_or(mean_s), Pace::shortest_test_s);
    result.tests[index].push_back(entry.selected);
  }
  return result;
}

/// All that may change a test's outcome or the run's. Jobs have their checkouts in different places, so that is left
/// out.
std::string describe_conditions(const Plan& plan) {
  Strings parts{plan.filter, fmt::format("{} {} {} {}", plan.repeat, plan.minimum_tests, plan.retry.retries,
                                         plan.retry.fail_on_flaky)};
  for (const Rule& rule : plan.rules) {
    // A project's quarantine may begin or end between two jobs, and each report says what it forgave.
    if (!is_project_quarantine(rule))
      parts.push_back(fmt::format("{} {} {}", rule.filter, rule.quarantine, rule.constraints.timeout_s));
  }
  for (const Scripts* scripts : {&plan.run_scripts, &plan.agent_scripts})
    parts.insert(parts.end(), {join(scripts->setup, " "), join(scripts->cleanup, " ")});
  std::set<std::string> suites;
  for (const Suite& suite : plan.suites) {
    std::string how = fmt::format("{} {}", suite.timeout_s, static_cast<int>(suite.isolation));
    for (const TestCase& test : suite.tests) how += suite.runner == "command" ? "\n" + test.selector : "";
    for (const Configuration& configuration : suite.configurations) {
      suites.insert(join({suite.name, suite.runner, describe(configuration.values), join(suite.arguments, " "),
                          describe(suite.environment), describe(suite.parameters), how},
                         "\n"));
    }
  }
  parts.insert(parts.end(), suites.begin(), suites.end());
  const std::string text = join(parts, "\n");
  return plan.directory.empty() ? text : replace_all(text, plan.directory, ".");
}

struct Share {
  std::optional<AgentId> agent;
  std::string name;
  std::uint32_t weight = 1;
  std::uint32_t slots = 1;
  Seconds busy_s = 0;
};

std::vector<Share> shares_for(const Strings& requirements, const Fleet& fleet, bool by_slot) {
  std::vector<Share> shares;
  for (AgentId agent = 0; agent < fleet.size(); ++agent) {
    const AgentProfile& profile = fleet[agent].profile;
    if (!fleet[agent].takes_work() || !meets_all(profile.attributes, requirements)) continue;
    if (!by_slot) shares.push_back({agent, profile.name, profile.weight, profile.slots});
    for (std::uint32_t slot = 0; by_slot && slot < profile.slots; ++slot) {
      shares.push_back({agent, fmt::format("slot {}", slot)});
    }
  }
  std::ranges::stable_sort(shares, {}, [&](const Share& share) { return by_slot ? "" : share.name; });
  if (shares.empty()) shares.emplace_back();
  return shares;
}

void divide_among(std::vector<Share> shares, const Pieces& work, SlicePolicy policy, Division& division) {
  std::vector<std::uint32_t> weights;
  weights.reserve(shares.size());
  for (const Share& share : shares) weights.push_back(policy.mode == Slicing::automatic ? share.slots : share.weight);
  for (const Slice& part : slice(work.pieces, policy, weights)) {
    SliceSummary summary;
    Seconds longest_s = 0;
    for (const std::uint32_t piece : part.pieces) {
      summary.tests += work.pieces[piece].tests;
      summary.predicted_s += work.pieces[piece].expected_s;
      longest_s = std::max(longest_s, work.pieces[piece].expected_s);
      for (SelectedTest* test : work.tests[piece]) test->slice = static_cast<std::uint32_t>(division.agents.size());
    }
    Share& taker = part.share ? shares[*part.share] : *std::ranges::min_element(shares, {}, &Share::busy_s);
    summary.predicted_s = std::max(summary.predicted_s / taker.slots, longest_s);
    taker.busy_s += summary.predicted_s;
    if (part.share) summary.agent = taker.name;
    division.agents.push_back(part.share ? taker.agent : std::nullopt);
    division.summary.slices.push_back(summary);
  }
  division.summary.predicted_s += std::ranges::max(shares, {}, &Share::busy_s).busy_s;
  division.summary.without_history += work.without_time;
}

}  // namespace

Sharded keep_shard(std::vector<Listing>& listings, const Plan& plan) {
  std::unordered_map<std::string_view, Seconds> timings;
  for (const Timing& timing : plan.timings) timings.emplace(timing.name, timing.duration_s);
  std::vector<std::uint32_t> sources(listings.size());
  for (std::uint32_t source = 0; source < sources.size(); ++source) sources[source] = source;
  std::ranges::stable_sort(sources, {}, [&](std::uint32_t source) { return listings[source].title; });

  std::vector<Entry> entries;
  for (std::uint32_t rank = 0; rank < sources.size(); ++rank) {
    for (SelectedTest& selected : listings[sources[rank]].tests) {
      const auto timing = timings.find(selected.test.name);
      entries.push_back({&selected, rank, timing != timings.end() ? std::optional(timing->second) : std::nullopt});
    }
  }
  std::ranges::stable_sort(entries, [](const Entry& a, const Entry& b) {
    return std::tie(a.source, a.selected->test.name) < std::tie(b.source, b.selected->test.name);
  });

  const Pieces work = into_pieces(entries);
  const std::vector<std::uint32_t> shards = shard(work.pieces, plan.slicing, plan.shard.count);
  Sha256 fingerprint;
  fingerprint.add(describe_conditions(plan));
  for (std::size_t piece = 0; piece < shards.size(); ++piece) {
    for (SelectedTest* selected : work.tests[piece]) {
      selected->slice = shards[piece] + 1;
      fingerprint.add(fmt::format("{} {} {}\n", shards[piece], work.pieces[piece].source, selected->test.name));
    }
  }
  for (Listing& listing : listings) {
    std::erase_if(listing.tests, [&](const SelectedTest& selected) { return selected.slice != plan.shard.index; });
    for (SelectedTest& selected : listing.tests) selected.slice.reset();
  }
  return {plan.shard.index, plan.shard.count, static_cast<std::uint32_t>(entries.size()), fingerprint.finish()};
}

Division assign_slices(std::vector<Listing>& listings, SlicePolicy policy, const Fleet& fleet, bool by_slot) {
  // Tests with different requirements are divided apart, each among the agents that can run them.
  std::map<Strings, std::vector<Entry>> by_requirements;
  for (std::uint32_t source = 0; source < listings.size(); ++source) {
    for (SelectedTest& selected : listings[source].tests) {
      Constraints needs{.require = listings[source].require};
      if (selected.test.constraints) tighten(needs, *selected.test.constraints);
      by_requirements[needs.require].push_back({&selected, source, selected.expected_s});
    }
  }
  Division division;
  for (const auto& [requirements, entries] : by_requirements) {
    divide_among(shares_for(requirements, fleet, by_slot), into_pieces(entries), policy, division);
  }
  return division;
}

}  // namespace muster
