#include "reports/console.h"

#include <fmt/core.h>

#include <algorithm>

#include "reports/screen.h"

namespace muster {

void print_line(std::string_view text) { Screen(stdout).print(printable(text)); }

void print_table(const std::vector<Strings>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const Strings& row : rows) {
    for (std::size_t column = 0; column < row.size(); ++column) {
      widths[column] = std::max(widths[column], printable_line(row[column]).size());
    }
  }
  Screen screen(stdout);
  for (const Strings& row : rows) {
    std::string line;
    for (std::size_t column = 0; column < row.size(); ++column) {
      line += fmt::format("{:{}}  ", printable_line(row[column]), widths[column]);
    }
    line.erase(line.find_last_not_of(' ') + 1);
    screen.print(screen.paint(&row == &rows.front() ? Colour::bold : Colour::plain, line));
  }
}

void print_error(std::string_view message, std::string_view hint) {
  Screen screen(stderr);
  screen.print(fmt::format("{} {}", screen.paint(Colour::red, "error:"), printable(message)));
  if (!hint.empty()) screen.print(fmt::format("{} {}", screen.paint(Colour::cyan, "hint:"), printable(hint)));
}

void print_error_text(std::string_view text) { Screen(stderr).print(printable(text)); }

}  // namespace muster
