#include "load/model/totals.h"

#include <algorithm>
#include <utility>

#include "load/model/measures.h"

namespace muster::load {
namespace {

constexpr std::size_t most_causes = 20;
constexpr std::uint32_t most_samples_of_a_cause = 3;

void add_traffic(Traffic& sum, const Traffic& more) {
  sum.answered += more.answered;
  sum.bytes_sent += more.bytes_sent;
  sum.bytes_received += more.bytes_received;
  sum.arrivals_sent += more.arrivals_sent;
  sum.arrivals_missed += more.arrivals_missed;
  sum.arrivals_due += more.arrivals_due;
}

void add_series(Series& sum, const Series& more) {
  sum.count += more.count;
  sum.errors += more.errors;
  sum.failed_connections += more.failed_connections;
  sum.outside_window += more.outside_window;
  sum.windows.insert(more.windows.begin(), more.windows.end());
  sum.latency.add(more.latency);
  sum.service.add(more.service_time());
}

}  // namespace

void Series::blame(const std::string& cause, std::uint64_t times) {
  causes[causes.size() < most_causes || causes.contains(cause) ? cause : "other causes"] += times;
}

bool Series::reserve_sample(const std::string& cause) {
  if (samples_taken.size() >= most_causes && !samples_taken.contains(cause)) return false;
  std::uint32_t& taken = samples_taken[cause];
  if (taken == most_samples_of_a_cause) return false;
  ++taken;
  return true;
}

void Tallies::add(const Sample& sample) {
  connect.add(sample.connect);
  tls.add(sample.tls);
  first_byte.add(sample.first_byte);
  add_traffic(traffic, sample.traffic);
  for (const SeriesSample& more : sample.series) {
    Series& sum = series[more.key];
    sum.count += more.count;
    sum.errors += more.errors;
    sum.failed_connections += more.failed_connections;
    sum.outside_window += more.outside_window;
    sum.windows.emplace(more.key.scenario, more.key.kind == SeriesKind::stage ? more.key.name : "");
    for (const ErrorSample& error : more.error_samples) {
      if (sum.reserve_sample(error.cause)) sum.error_samples.push_back(error);
    }
    sum.latency.add(more.latency);
    if (more.service) sum.service.add(*more.service);
    for (const auto& [cause, times] : more.causes) sum.blame(cause, times);
  }
}

void Tallies::drain_into(Sample& sample) {
  sample.traffic = std::exchange(traffic, {});
  sample.connect = std::exchange(connect, {}).pack();
  sample.tls = std::exchange(tls, {}).pack();
  sample.first_byte = std::exchange(first_byte, {}).pack();
  for (auto& [key, one] : series) {
    if (one.attempts() == 0) continue;
    sample.series.push_back({key, std::exchange(one.count, 0), std::exchange(one.errors, 0), one.latency.pack(),
                             one.service.count() > 0 ? std::optional(one.service.pack()) : std::nullopt,
                             std::exchange(one.causes, {}), std::exchange(one.failed_connections, 0),
                             std::exchange(one.outside_window, 0), std::exchange(one.error_samples, {})});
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

Series Tallies::requests_and_unrecorded() const {
  Series sum = requests();
  for (const auto& [key, one] : series) {
    if (key.kind == SeriesKind::unrecorded) add_series(sum, one);
  }
  return sum;
}

void CounterSummary::add(const CounterSummary& other) {
  least = readings == 0 ? other.least : std::min(least, other.least);
  most = readings == 0 ? other.most : std::max(most, other.most);
  sum += other.sum;
  readings += other.readings;
}

Totals::Totals(const Started& started) : end_s_(started.end_s > 0 ? started.end_s : never), windows_(started.windows) {
  for (const Participant& participant : started.participants) agents_[participant.name].participant = participant;
}

void Totals::add(const Sample& sample) {
  AgentTotals& agent = agents_[sample.agent];
  agent.heard_until_s = sample.to_s;
  agent.finished = sample.last;
  agent.most_users = std::max(agent.most_users, sample.users);
  for (const auto& [scenario, time] : sample.ended_at_s) ended_at_s_[scenario] = std::max(ended_at_s_[scenario], time);
  if (sample.warming) return;

  const bool on_time = sample.from_s < end_s_;
  if (windows_.empty()) {
    Sample whole = sample;
    for (SeriesSample& series : whole.series) series.outside_window = on_time ? 0 : series.count;
    tallies_.add(whole);
  } else {
    tallies_.add(sample);
  }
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

Seconds Totals::planned_time(const Series& series) const {
  if (duration_s_) return *duration_s_;
  if (windows_.empty()) return measured_s();
  const bool is_over = std::ranges::all_of(agents_, [](const auto& entry) { return entry.second.finished; });
  std::vector<std::pair<Seconds, Seconds>> spans;
  for (const Window& window : windows_) {
    if (!series.windows.contains({window.scenario, window.stage})) continue;
    Seconds to_s = window.to_s > 0 ? window.to_s : never;
    const auto ended = ended_at_s_.find(window.scenario);
    if (is_over && ended != ended_at_s_.end()) to_s = std::min(to_s, ended->second);
    if (!is_over || to_s == never) to_s = std::min(to_s, to_s_);
    spans.emplace_back(window.from_s, to_s);
  }
  std::ranges::sort(spans);
  Seconds sum = 0;
  Seconds covered_until = 0;
  for (const auto& [from_s, to_s] : spans) {
    sum += std::max(to_s - std::max(from_s, covered_until), 0.0);
    covered_until = std::max(covered_until, to_s);
  }
  return sum;
}

std::optional<double> Totals::per_second(const Series& series) const {
  const Seconds time_s = planned_time(series);
  if (series.attempts() == 0 || time_s == 0) return std::nullopt;
  return static_cast<double>(series.count - series.outside_window) / time_s;
}

std::optional<Series> Totals::series_called(const std::string& subject) const {
  if (Series all = tallies_.requests(subject); all.attempts() > 0) return all;
  for (const SeriesKind kind :
       {SeriesKind::transaction, SeriesKind::request, SeriesKind::test, SeriesKind::page, SeriesKind::stage}) {
    Series sum;
    for (const auto& [key, series] : tallies_.series) {
      const bool named = key.name == subject || (kind == SeriesKind::page && subject == all_pages);
      if (key.kind == kind && named) add_series(sum, series);
    }
    if (sum.attempts() > 0) return sum;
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
  if (series.attempts() == 0) return std::nullopt;
  if (const std::optional<double> percent = percentile_in(metric)) return series.latency.percentile(*percent);
  if (metric == "mean") return series.latency.mean();
  if (metric == "rps") return per_second(series);
  const auto count = static_cast<double>(series.count);
  const auto errors = static_cast<double>(series.errors);
  if (metric == "error_rate") return 100 * errors / static_cast<double>(series.attempts());
  return metric == "errors" ? errors : count;
}

}  // namespace muster::load
