#include "load/reports/reports.h"

#include <fmt/core.h>

#include <algorithm>

#include <sstream>
#include "load/model/measures.h"
#include "reports/page.h"

namespace muster::load {
namespace {

using Writer = void (*)(const RunView&, const View&, std::ostream&);

constexpr std::size_t most_causes_shown = 20;

Writer writer_for(const fs::path& file) {
  const std::string extension = lower(file.extension().string());
  if (extension == ".json") return write_json;
  if (extension == ".xml") return write_junit;
  if (extension == ".html") return write_html;
  if (extension == ".csv") return write_csv;
  throw InputError("a load run has no report format for " + file.string(),
                   "end its name with .json, .xml (JUnit), .html or .csv");
}

std::string shown(const Figures& figures, const std::string& metric) {
  return format_amount(metric, figure(figures, metric));
}

bool has_several_scenarios(const View& view) {
  const auto& all = view.totals.tallies().series;
  return std::ranges::any_of(all,
                             [&](const auto& entry) { return entry.first.scenario != all.begin()->first.scenario; });
}

Grid trials_grid(const View& view) {
  Grid grid{"Search", 2, {{"Rate", "Result", "Errors", "p95"}}};
  if (!view.judged) return grid;
  for (const Trial& trial : view.judged->trials) {
    grid.rows.push_back({format_amount("rps", trial.rate) + "/s", trial.fault.empty() ? "held" : trial.fault,
                         format_amount("error_rate", trial.error_percent), format_amount("p95", trial.p95_s)});
  }
  return grid;
}

Grid series_grid(const View& view) {
  Grid grid{"Results", 2, {{"Name", "Kind", "Count", "Errors", "Per second", "p50", "p95", "p99", "Max"}}};
  const std::vector<Row> rows = view.rows();
  const bool several = has_several_scenarios(view);
  for (const Row& row : rows) {
    if (!row.key) continue;
    Strings& cells = grid.rows.emplace_back(
        Strings{(several ? row.key->scenario + ": " : "") + row.key->name, std::string(name_of(row.key->kind))});
    for (const char* metric : {"count", "errors", "rps", "p50", "p95", "p99", "max"})
      cells.push_back(shown(row.figures, metric));
  }
  return grid;
}

Grid causes_grid(const View& view) {
  std::multimap<std::uint64_t, Strings, std::greater<>> by_count;
  const bool several = has_several_scenarios(view);
  for (const auto& [key, series] : view.totals.tallies().series) {
    for (const auto& [cause, times] : series.causes)
      by_count.emplace(times, Strings{(several ? key.scenario + ": " : "") + key.name, cause, with_commas(times)});
  }
  Grid grid{"Errors", 2, {{"Name", "Error", "Count"}}};
  for (const auto& [times, cells] : by_count) {
    if (grid.rows.size() <= most_causes_shown) grid.rows.push_back(cells);
  }
  return grid;
}

Grid agents_grid(const View& view) {
  Grid grid{"Machines", 2, {{"Agent", "Role", "Users", "Requests", "Errors", "Mean CPU", "Least free memory"}}};
  for (const auto& [name, agent] : view.totals.agents()) {
    const auto cpu = agent.counters.find("cpu_percent");
    const auto memory = agent.counters.find("memory_available_mb");
    grid.rows.push_back(
        {name, agent.participant.role.empty() ? "load" : agent.participant.role, with_commas(agent.most_users),
         with_commas(agent.requests), with_commas(agent.errors),
         cpu == agent.counters.end() ? "no data" : format_amount(cpu->first, cpu->second.mean()),
         memory == agent.counters.end() ? "no data" : format_amount(memory->first, memory->second.least) + " MB"});
  }
  return grid;
}

Grid changes_grid(const View& view) {
  if (!view.baseline) return {};
  const std::string label = view.baseline->label + (view.baseline->verdict == "invalid" ? " (invalid)" : "");
  Grid grid{"Compared with " + label, 2, {{"Name", "Metric", label, "Now", "Change"}}};
  for (const Change& change : view.changes()) {
    grid.rows.push_back({change.name, change.metric, format_amount(change.metric, change.before),
                         format_amount(change.metric, change.now),
                         change.percent() ? fmt::format("{:+.1f}%", *change.percent()) : ""});
  }
  return grid;
}

Grid thresholds_grid(const View& view) {
  Grid grid{"Thresholds", 2, {{"Threshold", "Result", "Measured"}}};
  for (const ThresholdResult& result : view.thresholds()) {
    grid.rows.push_back({result.text, result.passed ? "met" : "NOT MET", view.measured(result)});
  }
  return grid;
}

}  // namespace

void write_html(const RunView& run, const View& view, std::ostream& out) {
  std::ostringstream report;
  write_json(run, view, report);
  out << dashboard_page(std::move(report).str());
}

Strings lines_of(const ErrorSample& sample) {
  Strings lines;
  for (const auto& [mark, text] : {std::pair("> ", &sample.request), std::pair("< ", &sample.response)}) {
    for (const std::string& line : text->empty() ? Strings() : split(*text, '\n')) lines.push_back(mark + line);
  }
  for (const auto& [name, value] : sample.variables)
    lines.push_back(fmt::format("{{{{{}}}}} = {}", name, printable_line(value)));
  return lines;
}

void check_report_name(const fs::path& file) { writer_for(file); }

void write_report(const RunView& run, const View& view, const fs::path& file) {
  const Writer write = writer_for(file);
  std::ofstream out = create_file(file);
  write(run, view, out);
  close_file(out, file);
}

std::vector<Grid> grids_of(const View& view) {
  std::vector<Grid> grids{series_grid(view),  causes_grid(view), agents_grid(view),
                          changes_grid(view), trials_grid(view), thresholds_grid(view)};
  std::erase_if(grids, [](const Grid& grid) { return grid.rows.size() < 2; });
  return grids;
}

std::string headline(const View& view) {
  const Series all = view.totals.tallies().requests();
  if (all.attempts() == 0) return "no data";
  const std::string unconnected =
      all.failed_connections > 0 ? fmt::format(", {} of them to connect", with_commas(all.failed_connections)) : "";
  const std::string p95 = format_amount("p95", all.latency.percentile(95));
  const std::string service = format_amount("p95", all.service.percentile(95));
  return fmt::format("{} {} in {}, {}/s; {} failed{}; p95 {}{}", with_commas(all.count),
                     all.count == 1 ? "request" : "requests", format_duration(view.totals.measured_s()),
                     format_amount("rps", view.totals.per_second(all)), with_commas(all.errors), unconnected, p95,
                     service == p95 ? "" : " from the planned start, " + service + " in service");
}

std::string describe(const Gap& gap) {
  return fmt::format("there is no data from {} after {}", gap.agent, format_duration(gap.from_s));
}

}  // namespace muster::load
