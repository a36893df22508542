#include "load/control/verdict.h"

#include <fmt/core.h>

#include <algorithm>

#include "load/model/measures.h"

namespace muster::load {
namespace {

// An agent is overloaded when it is far behind for this share of the run, and for at least this long.
constexpr double most_stalled_share = 0.25;
constexpr Seconds least_stalled_s = 0.5;
constexpr double saturated_share = 0.9;

void judge_agent(const std::string& name, const AgentTotals& agent, std::vector<Problem>& problems) {
  if (!agent.participant.role.empty() || agent.measured_s == 0) return;
  const auto add = [&](Severity severity, const std::string& message, const std::string& remedy) {
    problems.push_back({severity, "", fmt::format("{} {}", name, message), remedy, name});
  };
  const bool stalled = agent.stalled_s > std::max(least_stalled_s, most_stalled_share * agent.measured_s);
  const bool saturated = agent.busy_s > saturated_share * agent.measured_s && agent.measured_s >= 1;
  const std::string more_agents = "add an agent, or lower the weight of " + name;
  if (const Traffic& traffic = agent.traffic; traffic.arrivals_missed > 0) {
    add(Severity::incomplete,
        fmt::format("sent {} of {} planned iterations", with_commas(traffic.arrivals_sent),
                    with_commas(traffic.arrivals_sent + traffic.arrivals_missed)),
        stalled || saturated ? "it had no time to spare: " + more_agents
                             : "its users were all waiting for the server: raise `users`, or lower the rate");
  } else if (stalled) {
    add(Severity::incomplete,
        fmt::format("was overloaded for {} of {}, so the latencies include its own delay",
                    format_duration(std::min(agent.stalled_s, agent.measured_s)), format_duration(agent.measured_s)),
        more_agents);
  } else if (saturated) {
    add(Severity::note, "had no time to spare, so the throughput may be its limit and not the server's", {});
  }
}

std::string commonest_cause(const Tallies& tallies, SeriesKind kind) {
  std::pair<std::uint64_t, std::string> commonest;
  for (const auto& [key, series] : tallies.series) {
    if (key.kind != kind) continue;
    for (const auto& [cause, times] : series.causes) commonest = std::max(commonest, {times, cause});
  }
  return commonest.second;
}

void judge_requests(const LoadPlan& plan, const Tallies& tallies, std::vector<Problem>& problems) {
  const Series all = tallies.requests();
  const bool errors_are_judged = std::ranges::any_of(plan.thresholds, [](const Threshold& threshold) {
    return !threshold.only_warns && threshold.measure.metric.starts_with("error");
  });
  const std::string cause = commonest_cause(tallies, SeriesKind::request);
  if (all.count == 0) {
    problems.push_back({Severity::incomplete, "", "no data: no request was measured"});
  } else if (tallies.traffic.answered == 0) {
    problems.push_back({Severity::incomplete, "", "no request was answered: " + cause});
  } else if (all.errors == all.count && !errors_are_judged) {
    problems.push_back({Severity::failure, "", "every request failed: " + cause});
  } else if (all.errors > 0 && !errors_are_judged) {
    problems.push_back(
        {Severity::note, "", "some requests failed; a threshold such as \"error_rate < 1%\" makes that fail the run"});
  }
  if (const std::string broken = commonest_cause(tallies, SeriesKind::test); !broken.empty()) {
    problems.push_back({Severity::failure, "", "a step could not be carried out: " + broken});
  }
}

}  // namespace

std::optional<double> value_for(const Threshold& threshold, const Totals& totals) {
  return totals.value_of(threshold.measure,
                         threshold.comparison == Comparison::below || threshold.comparison == Comparison::at_most);
}

Judgement judge(const LoadPlan& plan, const Totals& totals, bool invalid) {
  Judgement result;
  std::vector<Problem>& problems = result.problems;
  for (const auto& [name, agent] : totals.agents()) judge_agent(name, agent, problems);
  if (!invalid) judge_requests(plan, totals.tallies(), problems);
  bool failed = std::ranges::count(problems, Severity::failure, &Problem::severity) > 0;
  for (const Threshold& threshold : plan.thresholds) {
    if (threshold.only_warns) continue;
    const std::optional<double> value = value_for(threshold, totals);
    const bool passed = value && holds(*value, threshold.comparison, threshold.limit);
    result.judged.thresholds.push_back({threshold.text, threshold.measure.metric, value, passed});
    failed |= !passed;
    if (!value && !invalid)
      problems.push_back({Severity::incomplete, "", fmt::format("no data for the threshold \"{}\"", threshold.text)});
  }
  invalid |= std::ranges::count(problems, Severity::incomplete, &Problem::severity) > 0;
  result.judged.verdict = invalid ? LoadVerdict::invalid : failed ? LoadVerdict::failed : LoadVerdict::passed;
  return result;
}

}  // namespace muster::load
