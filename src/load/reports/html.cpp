// A page with no script and no outside request: tables, and charts in inline SVG.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "load/model/measures.h"
#include "load/reports/reports.h"

namespace muster::load {
namespace {

constexpr std::string_view style = R"(
:root{color-scheme:light dark;--ink:#1c2330;--soft:#667085;--line:#dfe3ea;--card:#fff;--page:#f5f6f8}
@media(prefers-color-scheme:dark){:root{--ink:#e6e9ef;--soft:#98a2b3;--line:#333b4a;--card:#1a1f29;--page:#11151c}}
body{font:14px/1.5 system-ui,sans-serif;color:var(--ink);background:var(--page);max-width:1180px;margin:0 auto;padding:24px}
h1{font-size:22px;margin:0}h2{font-size:15px;margin:0 0 8px}p{margin:6px 0}.soft{color:var(--soft)}
.verdict{color:#fff;border-radius:4px;padding:2px 10px;margin-right:10px;font-size:16px}
.passed{background:#187a42}.failed{background:#c22e2e}.invalid{background:#a35d00}.error{color:#d93838;font-weight:600}
section{background:var(--card);border:1px solid var(--line);border-radius:8px;padding:14px 16px;margin-top:16px;overflow-x:auto}
.charts{display:grid;grid-template-columns:repeat(auto-fit,minmax(min(440px,100%),1fr));column-gap:16px}
table{border-collapse:collapse;width:100%;font-variant-numeric:tabular-nums}th{color:var(--soft);font-weight:500}
th,td{text-align:left;padding:5px 10px;border-bottom:1px solid var(--line)}tr:last-child td{border:0}.n{text-align:right;white-space:nowrap}
svg text{fill:var(--soft);font-size:11px}svg line{stroke:var(--line)}svg path{fill:none;stroke-width:2;stroke-linecap:round;stroke-linejoin:round}
.key{font-weight:400;font-size:12px;margin-left:12px}
)";

constexpr std::array<std::string_view, 6> colours{"#2f6fde", "#d9822b", "#c2408f", "#1f9d7a", "#7a5af8", "#8a8f2a"};
constexpr double left = 62;
constexpr double width = 460;
constexpr double top = 14;
constexpr double height = 150;

std::string escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(printable(text), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

struct Line {
  std::string name;
  std::function<std::optional<double>(const Point&)> value;
};

/// 1, 2 or 5 times a power of ten, and at least `least`.
double round_step(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double step : {power, 2 * power, 5 * power}) {
    if (step >= least) return step;
  }
  return 10 * power;
}

class Charts {
 public:
  Charts(const View& view, std::ostream& out) : view_(view), points_(view.timeline()), out_(out) {
    if (!points_.empty()) end_s_ = std::max(points_.back().to_s, end_s_);
    for (const Gap& gap : view.gaps()) end_s_ = std::max(end_s_, gap.to_s);
  }

  void draw(const std::string& title, const std::string& metric, const std::vector<Line>& lines) {
    std::optional<double> most;
    for (const Line& line : lines) {
      for (const Point& point : points_) most = std::max(most, line.value(point));
    }
    if (!most) return;
    const double step = std::max(round_step(*most > 0 ? *most / 4 : 1), metric == "count" ? 1.0 : 0.0);
    const int steps = std::max(static_cast<int>(std::ceil(*most / step)), 1);
    out_ << "<section><h2>" << title;
    for (std::size_t index = 0; index < lines.size(); ++index) {
      if (lines[index].name.empty()) continue;
      out_ << fmt::format("<span class=key><span style='color:{}'>&#9632;</span> {}</span>",
                          colours[index % colours.size()], escaped(lines[index].name));
    }
    out_ << fmt::format("</h2><svg viewBox='0 0 540 186' role=img aria-label='{}'>", title);
    draw_frame(metric, step, steps);
    for (std::size_t index = 0; index < lines.size(); ++index)
      draw_line(lines[index], step * steps, colours[index % colours.size()]);
    out_ << "</svg></section>\n";
  }

 private:
  double x(Seconds time) const { return left + width * time / end_s_; }

  void shade(Seconds from_s, Seconds to_s, std::string_view colour, std::string_view label) {
    out_ << fmt::format(
        "<rect x={0:.1f} y={1} width={2:.1f} height={3} fill='{4}' opacity='.15' /><text x={0:.1f} y=10>{5}</text>",
        x(from_s), top, x(to_s) - x(from_s), height, colour, label);
  }

  void draw_frame(const std::string& metric, double step, int steps) {
    if (view_.started.warm_up_s > 0) shade(0, std::min(view_.started.warm_up_s, end_s_), "#888", "warm-up");
    const std::vector<Gap> gaps = view_.gaps();
    if (!gaps.empty()) shade(std::ranges::min(gaps, {}, &Gap::from_s).from_s, end_s_, "#d93838", "gap");
    for (int tick = 0; tick <= steps; ++tick) {
      out_ << fmt::format(
          "<line x1={0} x2={1} y1={2:.1f} y2={2:.1f} /><text x={3} y={2:.1f} dy=4 text-anchor=end>{4}</text>", left,
          left + width, top + height - height * tick / steps, left - 6, format_amount(metric, step * tick));
    }
    const Seconds unit_s = end_s_ > 300 ? 60 : 1;
    const Seconds every_s = round_step(end_s_ / unit_s / 6) * unit_s;
    for (int tick = 0; tick * every_s <= end_s_; ++tick) {
      out_ << fmt::format("<text x={:.1f} y=181 text-anchor=middle>{:.6g}{}</text>", x(tick * every_s),
                          tick * every_s / unit_s, unit_s > 1 ? "m" : "s");
    }
  }

  void draw_line(const Line& line, double most, std::string_view colour) {
    std::string path;
    bool joined = false;
    for (const Point& point : points_) {
      const std::optional<double> value = line.value(point);
      if (value)
        path += fmt::format("{}{:.1f} {:.1f}h0", joined ? 'L' : 'M', x((point.from_s + point.to_s) / 2),
                            top + height - height * *value / most);
      joined = value.has_value();
    }
    out_ << fmt::format("<path stroke='{}' d='{}' />", colour, path);
  }

  const View& view_;
  std::vector<Point> points_;
  std::ostream& out_;
  Seconds end_s_ = 0.001;
};

std::vector<Line> counter_lines(const View& view, const std::string& counter) {
  std::vector<Line> lines;
  lines.reserve(view.started.participants.size());
  for (const Participant& machine : view.started.participants) {
    lines.push_back({machine.name, [&machine, counter](const Point& point) -> std::optional<double> {
                       const auto found = point.counters_by_agent.find(machine.name);
                       if (found == point.counters_by_agent.end() || !found->second.contains(counter))
                         return std::nullopt;
                       return found->second.at(counter).mean();
                     }});
  }
  return lines;
}

void write_charts(const View& view, std::ostream& out) {
  const auto percentile = [](int percent) {
    return Line{fmt::format("p{}", percent),
                [percent](const Point& point) { return point.histogram().percentile(percent); }};
  };
  Charts charts(view, out);
  out << "<div class=charts>";
  charts.draw("Users", "count", {{"", [](const Point& point) { return point.users(); }}});
  charts.draw("Requests a second", "rps", {{"", [](const Point& point) { return point.per_second(point.requests); }}});
  charts.draw("Latency", "mean", {percentile(50), percentile(95), percentile(99)});
  charts.draw("Errors a second", "rps", {{"", [](const Point& point) { return point.per_second(point.errors); }}});
  charts.draw("CPU", "cpu_percent", counter_lines(view, "cpu_percent"));
  charts.draw("Free memory, MB", "memory_available_mb", counter_lines(view, "memory_available_mb"));
  charts.draw("Disk, MB a second", "disk_mb_per_s", counter_lines(view, "disk_mb_per_s"));
  charts.draw("Network, MB a second", "network_mb_per_s", counter_lines(view, "network_mb_per_s"));
  out << "</div>\n";
}

void write_grid(const Grid& grid, std::ostream& out) {
  out << "<section><h2>" << escaped(grid.title) << "</h2><table>";
  for (const Strings& row : grid.rows) {
    out << "<tr>";
    for (std::size_t column = 0; column < row.size(); ++column) {
      const std::string_view kind = column >= grid.text_columns ? " class=n"
                                    : row[column] == "NOT MET"  ? " class=error"
                                                                : "";
      out << fmt::format("<{0}{1}>{2}</{0}>", &row == &grid.rows.front() ? "th" : "td", kind, escaped(row[column]));
    }
    out << "</tr>\n";
  }
  out << "</table></section>\n";
}

}  // namespace

void write_html(const RunView& run, const View& view, std::ostream& out) {
  out << fmt::format(
      "<!doctype html>\n<html lang=en><meta charset=utf-8><meta name=viewport "
      "content='width=device-width,initial-scale=1'>"
      "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src 'unsafe-inline'\">"
      "<title>{0}: {1}</title><style>{2}</style>\n<h1><span class='verdict {1}'>{3}</span>{0}</h1>"
      "<p>{4}</p><p class=soft>Load run {5}, {6} UTC</p>\n",
      escaped(view.started.name), view.verdict(), style, upper(view.verdict()), escaped(headline(view)), run.run.id,
      replace_all(format_utc(run.run.created_at), "T", " "));
  for (const Problem& problem : run.problems) {
    out << fmt::format("<p><span class={}>{}</span> {}</p>\n", problem.severity == Severity::note ? "soft" : "error",
                       escaped(problem.message), escaped(problem.output));
  }
  for (const Gap& gap : view.gaps()) out << "<p class=error>Gap: " << escaped(describe(gap)) << "</p>\n";
  const std::vector<Grid> grids = grids_of(view);
  const auto decides = [](const Grid& grid) { return grid.title == "Thresholds"; };
  for (const Grid& grid : grids) {
    if (decides(grid)) write_grid(grid, out);
  }
  write_charts(view, out);
  for (const Grid& grid : grids) {
    if (!decides(grid)) write_grid(grid, out);
  }
  out << "</html>\n";
}

}  // namespace muster::load
