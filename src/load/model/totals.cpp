#include "load/model/totals.h"

#include <algorithm>
#include <utility>

#include "load/model/measures.h"

namespace muster::load {
namespace {

constexpr std::size_t most_causes = 20;

void add_traffic(Traffic& sum, const Traffic& more) {
  sum.answered += more.answered;
  sum.bytes_sent += more.bytes_sent;
  sum.bytes_received += more.bytes_received;
  sum.arrivals_sent += more.arrivals_sent;
  sum.arrivals_missed += more.arrivals_missed;
}

void add_series(Series& sum, const Series& more) {
  sum.count += more.count;
  sum.errors += more.errors;
  sum.on_time += more.on_time;
  sum.latency.add(more.latency);
  sum.service.add(more.service_time());
}

}  // namespace

void Series::blame(const std::string& cause, std::uint64_t times) {
  causes[causes.size() < most_causes || causes.contains(cause) ? cause : "other causes"] += times;
}

void Tallies::add(const Sample& sample, bool on_time) {
  add_traffic(traffic, sample.traffic);
  for (const SeriesSample& more : sample.series) {
    Series& sum = series[more.key];
    sum.count += more.count;
    sum.errors += more.errors;
    if (on_time) sum.on_time += more.count;
    sum.latency.add(more.latency);
    if (more.service) sum.service.add(*more.service);
    for (const auto& [cause, times] : more.causes) sum.blame(cause, times);
  }
}

void Tallies::drain_into(Sample& sample) {
  sample.traffic = std::exchange(traffic, {});
  for (auto& [key, one] : series) {
    if (one.count == 0) continue;
    sample.series.push_back({key, std::exchange(one.count, 0), std::exchange(one.errors, 0), one.latency.pack(),
                             one.service.count() > 0 ? std::optional(one.service.pack()) : std::nullopt,
                             std::exchange(one.causes, {})});
    one.latency.clear();
    one.service.clear();
  }
}

Series Tallies::requests(const std::string& scenario) const {
  Series sum;
  for (const auto& [key, one] : series) {
    if (key.kind == SeriesKind::request && (scenario.empty() || key.scenario == scenario)) add_series(sum, one);
  }
  return sum;
}

void CounterSummary::add(const CounterSummary& other) {
  least = readings == 0 ? other.least : std::min(least, other.least);
  most = readings == 0 ? other.most : std::max(most, other.most);
  sum += other.sum;
  readings += other.readings;
}

Totals::Totals(const Started& started) : end_s_(started.end_s > 0 ? started.end_s : never) {
  for (const Participant& participant : started.participants) agents_[participant.name].participant = participant;
}

void Totals::add(const Sample& sample) {
  AgentTotals& agent = agents_[sample.agent];
  agent.heard_until_s = sample.to_s;
  agent.finished = sample.last;
  if (sample.warming) return;

  const bool on_time = sample.from_s < end_s_;
  tallies_.add(sample, on_time);
  if (on_time && agent.participant.role.empty()) {
    from_s_ = std::min(from_s_, sample.from_s);
    to_s_ = std::max(to_s_, sample.to_s);
  }
  add_traffic(agent.traffic, sample.traffic);
  agent.measured_s += sample.to_s - sample.from_s;
  agent.busy_s += sample.busy_s;
  agent.stalled_s += sample.stalled_s;
  for (const SeriesSample& series : sample.series) {
    if (series.key.kind != SeriesKind::request) continue;
    agent.requests += series.count;
    agent.errors += series.errors;
  }
  if (!on_time) return;
  for (const auto& [name, value] : sample.counters) agent.counters[name].add({value, value, value, 1});
}

std::optional<double> Totals::per_second(const Series& series) const {
  if (series.count == 0 || measured_s() == 0) return std::nullopt;
  return static_cast<double>(series.on_time) / measured_s();
}

std::optional<Series> Totals::series_called(const std::string& subject) const {
  if (Series all = tallies_.requests(subject); all.count > 0) return all;
  for (const SeriesKind kind : {SeriesKind::transaction, SeriesKind::request, SeriesKind::test, SeriesKind::page}) {
    Series sum;
    for (const auto& [key, series] : tallies_.series) {
      const bool named = key.name == subject || (kind == SeriesKind::page && subject == all_pages);
      if (key.kind == kind && named) add_series(sum, series);
    }
    if (sum.count > 0) return sum;
  }
  return std::nullopt;
}

std::optional<double> Totals::counter(const Measure& measure, bool high_is_bad) const {
  std::optional<double> worst;
  for (const auto& [name, agent] : agents_) {
    if (agent.participant.role != measure.subject && !equal_ignoring_case(name, measure.subject)) continue;
    const auto found = agent.counters.find(measure.metric);
    if (found == agent.counters.end()) continue;
    if (!worst || (found->second.mean() > *worst) == high_is_bad) worst = found->second.mean();
  }
  return worst;
}

std::optional<double> Totals::value_of(const Measure& measure, bool high_is_bad) const {
  if (is_counter(measure.metric)) return counter(measure, high_is_bad);
  const std::optional<Series> series = series_called(measure.subject);
  return series ? value_of(*series, measure.metric) : std::nullopt;
}

std::optional<double> Totals::value_of(const Series& series, const std::string& metric) const {
  if (series.count == 0) return std::nullopt;
  if (const std::optional<double> percent = percentile_in(metric)) return series.latency.percentile(*percent);
  if (metric == "mean") return series.latency.mean();
  if (metric == "rps") return per_second(series);
  const auto count = static_cast<double>(series.count);
  const auto errors = static_cast<double>(series.errors);
  if (metric == "error_rate") return 100 * errors / count;
  return metric == "errors" ? errors : count;
}

}  // namespace muster::load
