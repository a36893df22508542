#include <nlohmann/json.hpp>

#include <set>
#include "formats/nesting.h"
#include "load/model/measures.h"
#include "load/reports/reports.h"

namespace muster::load {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::uintmax_t most_bytes = std::uintmax_t{256} << 20U;

Json or_null(std::optional<double> value, double scale = 1) {
  return value ? Json(std::round(*value * scale * 1e6) / 1e6) : Json();
}

/// Times are in milliseconds throughout.
Json amount(const std::string& metric, std::optional<double> value) {
  return or_null(value, is_time(metric) ? 1000 : 1);
}

Json times_of(const Histogram& histogram) {
  Json times{{"min", or_null(histogram.percentile(0), 1000)}, {"mean", or_null(histogram.mean(), 1000)}};
  for (const char* metric : {"p50", "p90", "p95", "p99", "p99.5", "p99.9", "max"}) {
    times[metric] = or_null(histogram.percentile(*percentile_in(metric)), 1000);
  }
  return times;
}

void add_figures(Json& to, const char* count, const Series& series, const Totals& totals) {
  to[count] = series.count;
  to["errors"] = series.errors;
  to["failed_connections"] = series.failed_connections;
  to["per_second"] = or_null(totals.per_second(series));
  to["latency_ms"] = times_of(series.latency);
  to["service_ms"] = times_of(series.service_time());
}

void add_traffic(Json& to, const Traffic& traffic) {
  to["bytes_sent"] = traffic.bytes_sent;
  to["bytes_received"] = traffic.bytes_received;
  to["iterations_planned"] = traffic.arrivals_sent + traffic.arrivals_missed;
  to["iterations_sent"] = traffic.arrivals_sent;
}

Json agent_json(const std::string& name, const AgentTotals& agent) {
  Json entry{{"name", name},
             {"role", agent.participant.role},
             {"weight", agent.participant.weight},
             {"users", agent.most_users},
             {"requests", agent.requests},
             {"errors", agent.errors},
             {"busy_s", or_null(agent.busy_s)},
             {"stalled_s", or_null(agent.stalled_s)},
             {"counters", Json::object()}};
  add_traffic(entry, agent.traffic);
  for (const auto& [counter, summary] : agent.counters) {
    entry["counters"][counter] = {
        {"mean", or_null(summary.mean())}, {"min", or_null(summary.least)}, {"max", or_null(summary.most)}};
  }
  return entry;
}

Json point_json(const Point& point) {
  Json entry{{"from_s", or_null(point.from_s)},
             {"to_s", or_null(point.to_s)},
             {"warm_up", point.warming},
             {"users", point.users()},
             {"requests", point.requests},
             {"errors", point.errors},
             {"per_second", or_null(point.per_second(point.requests))},
             {"latency_ms", times_of(point.histogram())},
             {"counters", Json::object()}};
  entry["failed_connections"] = point.failed_connections;
  entry["iterations_planned"] = point.arrivals_due;
  entry["iterations_sent"] = point.arrivals_sent;
  for (const auto& [name, times] : {std::pair("connect_p95_ms", &point.connect), std::pair("tls_p95_ms", &point.tls),
                                    std::pair("first_byte_p95_ms", &point.first_byte)}) {
    entry[name] = or_null(unpacked(*times).percentile(95), 1000);
  }
  for (const auto& [agent, counters] : point.counters_by_agent) {
    for (const auto& [name, summary] : counters) entry["counters"][agent][name] = or_null(summary.mean());
  }
  return entry;
}

/// A count, errors and a p95 for each point of the run's timeline.
Json timeline_of(const SeriesKey& key, const std::vector<Point>& points) {
  Json timeline{{"count", Json::array()}, {"errors", Json::array()}, {"p95_ms", Json::array()}};
  for (const Point& point : points) {
    const auto found = point.by_request.find(key);
    const RequestPoint request = found != point.by_request.end() ? found->second : RequestPoint();
    timeline["count"].push_back(request.count);
    timeline["errors"].push_back(request.errors);
    timeline["p95_ms"].push_back(or_null(unpacked(request.latency).percentile(95), 1000));
  }
  return timeline;
}

void add_findings(Json& report, const Judged& judged) {
  report["answers"] = judged.answers;
  for (const Trial& trial : judged.trials) {
    report["search"]["trials"].push_back({{"rate", trial.rate},
                                          {"held", trial.fault.empty()},
                                          {"fault", trial.fault},
                                          {"p95_ms", or_null(trial.p95_s, 1000)},
                                          {"error_rate", or_null(trial.error_percent)}});
    Json& highest = report["search"]["highest_rate"];
    if (trial.fault.empty() && judged.verdict == LoadVerdict::passed) highest = trial.rate;
  }
}

/// What a later run's thresholds can name, so that the report can be their baseline.
Json measures_of(const Totals& totals) {
  std::set<std::string> subjects{"", std::string(all_pages)};
  for (const auto& [key, series] : totals.tallies().series) subjects.insert({key.scenario, key.name});
  Json measures = Json::object();
  for (const std::string& subject : subjects) {
    const std::optional<Series> series = totals.series_called(subject);
    if (!series) continue;
    for (const char* metric :
         {"count", "errors", "error_rate", "rps", "mean", "p50", "p75", "p90", "p95", "p99", "p99.5", "p99.9", "max"}) {
      if (const std::optional<double> value = totals.value_of(*series, metric))
        measures[describe({subject, metric})] = amount(metric, value);
    }
  }
  return measures;
}

Figures figures_in(const Json& entry, const char* count) {
  Figures figures;
  const double attempts = entry.at(count).get<double>() + entry.value("failed_connections", 0.0);
  if (attempts > 0) figures["error_rate"] = 100 * entry.at("errors").get<double>() / attempts;
  if (entry.at("per_second").is_number()) figures["rps"] = entry.at("per_second");
  for (const auto& [metric, value] : entry.at("latency_ms").items()) {
    if (value.is_number()) figures[metric] = value.get<double>() / 1000;
  }
  return figures;
}

}  // namespace

void write_json(const RunView& run, const View& view, std::ostream& out) {
  const Totals& totals = view.totals;
  Json report{{"kind", "load"},
              {"name", view.started.name},
              {"run", run.run.id},
              {"verdict", run.end ? view.verdict() : "running"},
              {"exit_code", run.end ? Json(static_cast<int>(run.exit_code())) : Json()},
              {"created_at", format_timestamp(run.run.created_at)},
              {"labels", run.run.labels},
              {"warm_up_s", view.started.warm_up_s},
              {"planned_s", view.started.end_s},
              {"measured_s", or_null(totals.measured_s())}};
  add_figures(report["total"], "requests", totals.tallies().requests(), totals);
  add_traffic(report["total"], totals.tallies().traffic);
  report["total"]["connect_ms"] = times_of(totals.tallies().connect);
  report["total"]["tls_ms"] = times_of(totals.tallies().tls);
  report["total"]["first_byte_ms"] = times_of(totals.tallies().first_byte);
  add_findings(report, view.judged.value_or(Judged()));
  const std::vector<Point> points = view.timeline();
  for (const char* list : {"thresholds", "errors", "notes", "gaps", "agents", "series", "timeline"})
    report[list] = Json::array();
  for (const ThresholdResult& result : run.end ? view.thresholds() : view.thresholds_so_far()) {
    report["thresholds"].push_back({{"threshold", result.text},
                                    {"value", amount(result.metric, result.value)},
                                    {"measured", view.measured(result)},
                                    {"passed", result.passed}});
  }
  for (const Problem& problem : run.problems) {
    report[problem.severity == Severity::note ? "notes" : "errors"].push_back(
        {{"message", problem.message}, {"hint", problem.output}, {"agent", problem.agent}});
  }
  for (const Gap& gap : run.end ? view.gaps() : std::vector<Gap>()) {
    report["gaps"].push_back({{"agent", gap.agent}, {"from_s", or_null(gap.from_s)}, {"to_s", or_null(gap.to_s)}});
  }
  for (const auto& [name, agent] : totals.agents()) report["agents"].push_back(agent_json(name, agent));
  for (const auto& [key, series] : totals.tallies().series) {
    Json entry{{"kind", name_of(key.kind)}, {"scenario", key.scenario}, {"name", key.name}};
    add_figures(entry, "count", series, totals);
    entry["causes"] = series.causes;
    entry["error_samples"] = Json::array();
    for (const ErrorSample& sample : series.error_samples) {
      entry["error_samples"].push_back({{"cause", sample.cause},
                                        {"request", sample.request},
                                        {"response", sample.response},
                                        {"variables", sample.variables}});
    }
    if (key.kind == SeriesKind::request) entry["timeline"] = timeline_of(key, points);
    report["series"].push_back(std::move(entry));
  }
  for (const Point& point : points) report["timeline"].push_back(point_json(point));
  report["measures"] = measures_of(totals);
  if (view.baseline) report["comparison"] = {{"with", view.baseline->label}, {"verdict", view.baseline->verdict}};
  for (const Change& change : view.changes()) {
    report["comparison"]["changes"].push_back({{"name", change.name},
                                               {"metric", change.metric},
                                               {"before", amount(change.metric, change.before)},
                                               {"now", amount(change.metric, change.now)},
                                               {"percent", or_null(change.percent())}});
  }
  out << report.dump(1, ' ', false, Json::error_handler_t::replace) << '\n';
}

Baseline read_baseline(const fs::path& file) {
  try {
    const Json report = Json::parse(read_json_text(file, most_bytes));
    Baseline baseline{
        file.filename().string(), report.at("verdict"), {{std::nullopt, figures_in(report.at("total"), "requests")}}};
    for (const Json& entry : report.at("series")) {
      for (const SeriesKind kind : {SeriesKind::request, SeriesKind::transaction}) {
        if (entry.at("kind").get<std::string>() != name_of(kind)) continue;
        baseline.rows.push_back({SeriesKey{kind, entry.at("scenario"), entry.at("name")}, figures_in(entry, "count")});
      }
    }
    const Json measures = report.value("measures", Json::object());
    baseline.measures = baseline.rows.front().figures;
    for (const auto& [words, value] : measures.items())
      baseline.measures[words] = value.get<double>() / (is_time(parse_measure(words).metric) ? 1000 : 1);
    return baseline;
  } catch (const Json::exception&) {
    throw InputError(file.string() + " is not the JSON report of a load run",
                     "`muster load --report FILE.json` writes one");
  }
}

}  // namespace muster::load
