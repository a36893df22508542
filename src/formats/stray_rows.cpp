#include "formats/stray_rows.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace muster {
namespace {

using TableRows = std::span<const Strings>;

bool is_one_of(std::string_view words, std::string_view word) { return contains(words, " " + lower(word) + " "); }

/// A number as a spreadsheet may show it: 12, -1,5, $1,234.50 or 15 %.
bool is_amount(std::string_view cell) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  return std::ranges::any_of(cell, is_digit) && std::ranges::all_of(cell, [&](char c) {
           return is_digit(c) || static_cast<unsigned char>(c) > 0x7F || contains("+-.,' %$", {&c, 1});
         });
}

/// The last mark counts as the decimal one. That is good enough to tell a sum.
double amount_of(std::string cell) {
  std::erase_if(cell, [](char c) { return !contains("0123456789-.,", {&c, 1}); });
  std::ranges::replace(cell, ',', '.');
  while (cell.find('.') != cell.rfind('.')) cell.erase(cell.find('.'), 1);
  return parse_number(cell).value_or(0);
}

bool is_blank_cell(std::string_view cell) { return cell.empty() || cell == "-"; }

bool holds_amounts(TableRows rows, std::size_t column) {
  return std::ranges::any_of(rows, [&](const Strings& row) { return is_amount(row[column]); }) &&
         std::ranges::all_of(rows, [&](const Strings& row) { return row[column].empty() || is_amount(row[column]); });
}

bool is_unit(std::string_view cell) {
  return cell.starts_with('[') || cell.starts_with('(') ||
         is_one_of(
             " % $ € £ ¥ eur usd gbp chf mg g kg t lb mm cm m km m2 m3 ml l ms s sec min h days years pcs kb mb gb °c ",
             cell);
}

bool is_label_of_total(std::string_view cell) {
  const std::string label = lower(trim(cell.substr(0, cell.find_first_of(":("))));
  return label.ends_with(" total") ||
         is_one_of(" total totals subtotal sum summe gesamt ergebnis gesamtergebnis totaal totale totalt suma summa ",
                   label);
}

bool is_sum_of(TableRows rows, std::size_t column, const std::string& cell) {
  double sum = 0;
  for (const Strings& row : rows) sum += amount_of(row[column]);
  const auto terms = std::ranges::count_if(rows, [&](const Strings& row) { return amount_of(row[column]) != 0; });
  return terms > 1 && std::abs(sum - amount_of(cell)) < 0.005;
}

}  // namespace

bool starts_with_units(const DataTable& table) {
  const Strings& first = table.rows.front();
  const TableRows others = TableRows(table.rows).subspan(1);
  if (std::ranges::any_of(first, is_amount)) return false;
  bool has_label = false;
  bool has_unit = false;
  bool has_text = false;
  for (std::size_t column = 0; column < first.size(); ++column) {
    const std::string& cell = first[column];
    if (holds_amounts(others, column)) {
      has_label |= !cell.empty();
      has_unit |= is_unit(cell);
    } else {
      has_text |= !is_blank_cell(cell);
    }
  }
  return has_unit || (has_label && !has_text && first.size() > 1);
}

bool ends_with_total(const DataTable& table) {
  const Strings& last = table.rows.back();
  const TableRows others = TableRows(table.rows).first(table.rows.size() - 1);
  bool has_label = false;
  bool has_sum = false;
  bool is_unlike_others = false;
  std::size_t texts = 0;
  for (std::size_t column = 0; column < last.size() && !others.empty(); ++column) {
    const std::string& cell = last[column];
    if (is_blank_cell(cell)) {
      is_unlike_others |= std::ranges::none_of(others, [&](const Strings& row) { return is_blank_cell(row[column]); });
    } else if (is_amount(cell)) {
      has_sum = has_sum || (holds_amounts(others, column) && is_sum_of(others, column, cell));
    } else {
      const bool among_amounts = holds_amounts(others, column);
      ++texts;
      is_unlike_others |= among_amounts;
      has_label |= is_label_of_total(cell) && (last.size() > 1 || among_amounts);
    }
  }
  return texts <= 1 && (has_label || (has_sum && is_unlike_others));
}

}  // namespace muster
