#include <fmt/core.h>

#include <algorithm>

#include "load/model/measures.h"
#include "load/reports/presenter.h"
#include "load/reports/reports.h"

namespace muster::load {
namespace {

// Output that cannot be redrawn, as in CI, gets a line this often.
constexpr Seconds line_every_s = 10;

std::string describe(const Point& point) {
  const Histogram latency = point.histogram();
  return fmt::format("{:>8}  {}  {}/s  p50 {}  p95 {}  p99 {}  {} failed{}", format_duration(point.to_s),
                     counted(point.users(), "user"), format_amount("rps", point.per_second(point.requests)),
                     format_amount("p50", latency.percentile(50)), format_amount("p95", latency.percentile(95)),
                     format_amount("p99", latency.percentile(99)), with_commas(point.errors),
                     point.warming ? "  (warming up)" : "");
}

void show(Grid grid, Screen& screen) {
  std::vector<std::size_t> widths(grid.rows.front().size());
  grid.rows.front() = split(upper(join(grid.rows.front(), "\n")), '\n');
  for (Strings& row : grid.rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      row[column] = printable_line(row[column]);
      widths[column] = std::max(widths[column], row[column].size());
    }
  }
  for (const Strings& row : grid.rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += column < grid.text_columns ? fmt::format("  {:<{}}", row[column], widths[column])
                                         : fmt::format("  {:>{}}", row[column], widths[column]);
    }
    screen.print(&row == &grid.rows.front() ? screen.paint(Colour::dim, line) : line);
  }
  screen.print("");
}

}  // namespace

void Presenter::show_progress(const RunView& run, const std::optional<Progress>& progress, Screen& screen) {
  Strings status;
  if (const Point* point = view.latest()) {
    status = {describe(*point), fmt::format("{:>8}  {}", "So far", headline(view))};
    if (progress && progress->left_s) status.back() += fmt::format("; {} left", format_duration(*progress->left_s));
    if (!screen.is_live() && point->to_s >= printed_until_s_ + line_every_s) {
      printed_until_s_ = point->to_s;
      screen.print(status.front());
    }
  }
  if (progress && !progress->waiting_for.empty())
    status.push_back(printable_line(" Waiting  for " + progress->waiting_for));
  screen.flush(run.end ? Strings() : status);
}

void Presenter::show_summary(const RunView& run, Screen& screen) const {
  for (Grid& grid : grids_of(view)) show(std::move(grid), screen);
  for (const Problem& problem : run.problems) {
    const bool is_note = problem.severity == Severity::note;
    screen.print(screen.paint(is_note ? Colour::yellow : Colour::red, is_note ? "note: " : "error: ") +
                 printable(problem.message));
    if (!problem.output.empty()) screen.print("hint: " + printable(problem.output));
  }
  if (!run.end) {
    screen.print(fmt::format("Run {} is still going: {}", run.run.id, headline(view)));
    return screen.flush();
  }
  for (const Gap& gap : view.gaps())
    screen.print(screen.paint(Colour::yellow, "gap: ") + printable_line(describe(gap)));
  if (view.judged) {
    for (const std::string& answer : view.judged->answers) screen.print("answer: " + printable_line(answer));
  }
  const Colour colour = view.verdict() == "passed"   ? Colour::green
                        : view.verdict() == "failed" ? Colour::red
                                                     : Colour::yellow;
  screen.print(fmt::format("{}  run {}: {}", screen.paint(colour, upper(view.verdict())), run.run.id, headline(view)));
  screen.flush();
}

}  // namespace muster::load
