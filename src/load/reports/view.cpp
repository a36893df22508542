#include "load/reports/view.h"

#include <algorithm>
#include <array>

#include "load/control/verdict.h"
#include "load/model/measures.h"

namespace muster::load {
namespace {

// Beyond this, neighbouring points are joined.
constexpr std::size_t most_points = 600;

// A rate over the few moments in which a run ends means nothing.
constexpr Seconds shortest_point_s = 0.5;
constexpr std::uint32_t most_seconds = 14 * 24 * 3600;

void add_packed(PackedHistogram& to, const PackedHistogram& more) {
  Histogram sum = unpacked(to);
  sum.add(more);
  to = sum.pack();
}

Figures figures_of(const Series& series, const Totals& totals) {
  Figures figures{{"count", series.count}, {"errors", series.errors}};
  for (const char* metric : {"error_rate", "rps", "mean", "p50", "p95", "p99", "max"}) {
    if (const std::optional<double> value = totals.value_of(series, metric)) figures[metric] = *value;
  }
  return figures;
}

}  // namespace

std::optional<double> figure(const Figures& figures, const std::string& metric) {
  return figures.contains(metric) ? std::optional(figures.at(metric)) : std::nullopt;
}

std::string_view name_of(SeriesKind kind) {
  constexpr std::array<std::string_view, 6> names{"request", "page", "transaction", "test", "stage", "unrecorded"};
  return names.at(static_cast<std::size_t>(kind));
}

std::optional<double> Change::percent() const {
  return before && now && *before != 0 ? std::optional(100 * (*now - *before) / *before) : std::nullopt;
}

Histogram unpacked(const PackedHistogram& packed) {
  Histogram histogram;
  histogram.add(packed);
  return histogram;
}

void Point::add(const Point& other) {
  from_s = std::min(from_s, other.from_s);
  to_s = std::max(to_s, other.to_s);
  warming |= other.warming;
  requests += other.requests;
  errors += other.errors;
  failed_connections += other.failed_connections;
  arrivals_due += other.arrivals_due;
  arrivals_sent += other.arrivals_sent;
  for (const auto times : {&Point::latency, &Point::connect, &Point::tls, &Point::first_byte})
    add_packed(this->*times, other.*times);
  for (const auto& [key, more] : other.by_request) {
    RequestPoint& sum = by_request[key];
    sum.count += more.count;
    sum.errors += more.errors;
    add_packed(sum.latency, more.latency);
  }
  for (const auto& [agent, users] : other.users_by_agent)
    users_by_agent[agent] = std::max(users_by_agent[agent], users);
  for (const auto& [agent, counters] : other.counters_by_agent) {
    for (const auto& [name, summary] : counters) counters_by_agent[agent][name].add(summary);
  }
}

std::uint32_t Point::users() const {
  std::uint32_t sum = 0;
  for (const auto& [agent, users] : users_by_agent) sum += users;
  return sum;
}

void View::start(Started event) {
  started = std::move(event);
  totals = Totals(started);
}

void View::add(const Sample& sample) {
  totals.add(sample);
  while (sample.index / samples_in_point_ >= most_points) {
    std::vector<Point> joined((points_.size() + 1) / 2);
    for (std::size_t index = 0; index < points_.size(); ++index) joined[index / 2].add(points_[index]);
    points_ = std::move(joined);
    samples_in_point_ *= 2;
  }
  Tallies tallies;
  tallies.add(sample);
  const Series all = tallies.requests();
  Point point{sample.from_s,
              sample.to_s,
              sample.warming,
              all.count,
              all.errors,
              all.latency.pack(),
              {{sample.agent, sample.users}},
              {},
              all.failed_connections,
              sample.traffic.arrivals_due,
              sample.traffic.arrivals_sent,
              sample.connect,
              sample.tls,
              sample.first_byte};
  if (sample.index < most_seconds) {
    if (sample.index >= seconds_.size()) seconds_.resize(sample.index + 1);
    seconds_[sample.index].add(point);
  }
  for (const SeriesSample& series : sample.series) {
    if (series.key.kind == SeriesKind::request)
      point.by_request[series.key] = {series.count, series.errors, series.latency};
  }
  for (const auto& [name, value] : sample.counters)
    point.counters_by_agent[sample.agent][name] = {value, value, value, 1};
  const std::size_t position = sample.index / samples_in_point_;
  if (position >= points_.size()) points_.resize(position + 1);
  points_[position].add(point);
}

std::string_view View::verdict() const {
  if (!judged || judged->verdict == LoadVerdict::invalid) return "invalid";
  return judged->verdict == LoadVerdict::passed ? "passed" : "failed";
}

std::vector<ThresholdResult> View::thresholds_so_far() const {
  std::vector<ThresholdResult> results;
  results.reserve(started.thresholds.size());
  for (const Threshold& threshold : started.thresholds) results.push_back(result_of(threshold, totals));
  return results;
}

std::string View::measured(const ThresholdResult& result) const {
  const auto threshold = std::ranges::find(started.thresholds, result.text, &Threshold::text);
  return threshold == started.thresholds.end() ? format_amount(result.metric, result.value)
                                               : format_against(result.metric, result.value, threshold->limit);
}

std::vector<Point> View::timeline() const {
  std::vector<Point> points;
  for (const Point& point : points_) {
    if (point.from_s == never) continue;
    const bool is_stub = &point == &points_.back() && point.to_s - point.from_s < shortest_point_s;
    if (!is_stub || points.empty() || points.back().warming != point.warming) points.emplace_back();
    points.back().add(point);
  }
  return points;
}

const Point* View::latest() const {
  if (points_.size() < 2) return points_.empty() ? nullptr : &points_.back();
  const Point& before = points_[points_.size() - 2];
  return points_.back().users_by_agent.size() < before.users_by_agent.size() ? &before : &points_.back();
}

std::vector<Gap> View::gaps() const {
  const Seconds end_s = std::max(started.end_s, points_.empty() ? 0 : points_.back().to_s);
  std::vector<Gap> gaps;
  for (const auto& [name, agent] : totals.agents()) {
    if (!agent.finished) gaps.push_back({name, agent.heard_until_s, std::max(end_s, agent.heard_until_s)});
  }
  return gaps;
}

std::vector<Row> View::rows() const {
  std::vector<Row> rows{{std::nullopt, figures_of(totals.tallies().requests(), totals)}};
  for (const auto& [key, series] : totals.tallies().series) rows.push_back({key, figures_of(series, totals)});
  return rows;
}

std::vector<Change> View::changes() const {
  std::vector<Change> changes;
  if (!baseline) return changes;
  for (const Row& row : rows()) {
    if (row.key && row.key->kind != SeriesKind::request && row.key->kind != SeriesKind::transaction) continue;
    const auto earlier = std::ranges::find(baseline->rows, row.key, &Row::key);
    const Figures before = earlier == baseline->rows.end() ? Figures() : earlier->figures;
    for (const std::string& metric : row.key ? Strings{"p95"} : Strings{"rps", "error_rate", "p50", "p95", "p99"}) {
      changes.push_back(
          {row.key ? row.key->name : "all requests", metric, figure(before, metric), figure(row.figures, metric)});
    }
  }
  return changes;
}

}  // namespace muster::load
