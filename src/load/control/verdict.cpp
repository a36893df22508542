#include "load/control/verdict.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "load/model/measures.h"

namespace muster::load {
namespace {

// An agent is overloaded when it is far behind for this share of the run, and for at least this long.
constexpr double most_stalled_share = 0.25;
constexpr Seconds least_stalled_s = 0.5;
constexpr double saturated_share = 0.9;
constexpr double most_error_percent = 1;

bool is_stalled(const AgentTotals& agent) {
  return agent.stalled_s > std::max(least_stalled_s, most_stalled_share * agent.measured_s);
}

bool is_saturated(const AgentTotals& agent) {
  return agent.busy_s > saturated_share * agent.measured_s && agent.measured_s >= 1;
}

bool has_saturated_agent(const Totals& totals) {
  return std::ranges::any_of(totals.agents(), [](const auto& agent) {
    return agent.second.participant.role.empty() && is_saturated(agent.second);
  });
}

bool is_floor_on_throughput(const Threshold& threshold) {
  return threshold.measure.metric == "rps" && !is_upper_limit(threshold);
}

void judge_agent(const std::string& name, const AgentTotals& agent, std::vector<Problem>& problems) {
  if (!agent.participant.role.empty() || agent.measured_s == 0) return;
  const auto add = [&](Severity severity, const std::string& message, const std::string& remedy) {
    problems.push_back({severity, "", fmt::format("{} {}", name, message), remedy, name});
  };
  const bool stalled = is_stalled(agent);
  const bool saturated = is_saturated(agent);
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

/// An upper limit on all errors takes the place of the usual limit.
bool judges_all_errors(const Threshold& threshold) {
  return !threshold.only_warns && is_upper_limit(threshold) && threshold.measure.subject.empty() &&
         threshold.measure.metric.starts_with("error");
}

/// They have no say in the figures, but a run in which they fail is no more sound for that.
void judge_unrecorded(const LoadPlan& plan, const Totals& totals, std::vector<Problem>& problems) {
  const Series all = totals.tallies().requests_and_unrecorded();
  if (all.errors == totals.tallies().requests().errors) return;
  std::vector<Threshold> limits;
  std::ranges::copy_if(plan.thresholds, std::back_inserter(limits), judges_all_errors);
  if (limits.empty()) limits.push_back(parse_threshold(fmt::format("error_rate <= {}%", most_error_percent)));
  for (const Threshold& limit : limits) {
    const double value = totals.value_of(all, limit.measure.metric).value_or(0);
    if (holds(value, limit.comparison, limit.limit)) continue;
    problems.push_back({Severity::failure, "",
                        fmt::format("with the requests that are not recorded, {} is {}, which breaks \"{}\": {}",
                                    limit.measure.metric, format_against(limit.measure.metric, value, limit.limit),
                                    limit.text, commonest_cause(totals.tallies(), SeriesKind::unrecorded)),
                        "give such a request `status = \"any\"` if its result does not matter"});
  }
}

void judge_requests(const LoadPlan& plan, const Totals& totals, std::vector<Problem>& problems) {
  const Tallies& tallies = totals.tallies();
  const Series all = tallies.requests();
  const std::string cause = commonest_cause(tallies, SeriesKind::request);
  const std::string broken = commonest_cause(tallies, SeriesKind::test);
  const double percent = totals.value_of(all, "error_rate").value_or(0);
  if (all.attempts() == 0) {
    if (broken.empty()) problems.push_back({Severity::incomplete, "", "no data: no request was measured"});
  } else if (tallies.traffic.answered == 0) {
    problems.push_back({Severity::incomplete, "", "no request was answered: " + cause});
  } else if (percent > most_error_percent && std::ranges::none_of(plan.thresholds, judges_all_errors)) {
    problems.push_back(
        {Severity::failure, "",
         all.errors == all.attempts()
             ? "every request failed: " + cause
             : fmt::format("{} of requests failed, which is over {}%: {}",
                           format_against("error_rate", percent, most_error_percent), most_error_percent, cause),
         "a threshold such as \"error_rate < 5%\" sets another limit"});
  }
  judge_unrecorded(plan, totals, problems);
  if (!broken.empty()) {
    problems.push_back({Severity::failure, "", "a step could not be carried out: " + broken});
  }
}

}  // namespace

bool is_overloaded(const AgentTotals& agent) {
  return agent.participant.role.empty() &&
         (is_stalled(agent) || (is_saturated(agent) && agent.traffic.arrivals_missed > 0));
}

std::optional<double> value_for(const Threshold& threshold, const Totals& totals) {
  return totals.value_of(threshold.measure, is_upper_limit(threshold));
}

ThresholdResult result_of(const Threshold& threshold, const Totals& totals) {
  const std::optional<double> value = value_for(threshold, totals);
  return {threshold.text, threshold.measure.metric, value,
          value && holds(*value, threshold.comparison, threshold.limit)};
}

Judgement judge(const LoadPlan& plan, const Totals& totals, Ending ending) {
  bool invalid = ending == Ending::invalid;
  Judgement result;
  std::vector<Problem>& problems = result.problems;
  for (const auto& [name, agent] : totals.agents()) judge_agent(name, agent, problems);
  if (!invalid) judge_requests(plan, totals, problems);
  bool failed = ending == Ending::aborted || std::ranges::count(problems, Severity::failure, &Problem::severity) > 0;
  const bool has_failed_anyway = failed;
  for (const Threshold& threshold : plan.thresholds) {
    if (threshold.only_warns) continue;
    const ThresholdResult& found = result.judged.thresholds.emplace_back(result_of(threshold, totals));
    failed |= !found.passed;
    if (found.value && !found.passed && is_floor_on_throughput(threshold) && has_saturated_agent(totals)) {
      problems.push_back({Severity::incomplete, "",
                          fmt::format("\"{}\" may be broken by an agent's limit, and not the server's", threshold.text),
                          "add an agent"});
    }
    // Requests that all failed have no latency, and those after a step that ended the iteration were never sent.
    const bool all_failed = is_time(threshold.measure.metric) && totals.series_called(threshold.measure.subject);
    if (!found.value && !invalid && !all_failed && !has_failed_anyway)
      problems.push_back({Severity::incomplete, "", fmt::format("no data for the threshold \"{}\"", threshold.text)});
  }
  invalid |= std::ranges::count(problems, Severity::incomplete, &Problem::severity) > 0;
  result.judged.verdict = invalid ? LoadVerdict::invalid : failed ? LoadVerdict::failed : LoadVerdict::passed;
  return result;
}

}  // namespace muster::load
