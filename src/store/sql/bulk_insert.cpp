#include "store/sql/bulk_insert.h"

#include <fmt/core.h>

#include "base/text.h"

namespace muster {
namespace {

constexpr std::size_t rows_in_a_statement = 100;
constexpr std::size_t most_bytes_held = std::size_t{4} << 20;

}  // namespace

void BulkInsert::add(std::span<const SqlValue> row) {
  const auto keep = [this](std::string_view bytes) -> std::string_view {
    bytes_ += bytes.size();
    return texts_.emplace_back(bytes);
  };
  columns_ = row.size();
  for (SqlValue value : row) {
    if (auto* text = std::get_if<std::string_view>(&value)) *text = keep(*text);
    if (auto* blob = std::get_if<Blob>(&value)) blob->bytes = keep(blob->bytes);
    values_.push_back(value);
  }
  if (values_.size() == rows_in_a_statement * columns_ || bytes_ > most_bytes_held) flush();
}

void BulkInsert::flush() {
  if (values_.empty()) return;
  // A connection keeps each statement that it has prepared, so there are only two sizes.
  const std::size_t rows = values_.size() == rows_in_a_statement * columns_ ? rows_in_a_statement : 1;
  const std::string sql = statement_for(rows);
  for (std::size_t first = 0; first < values_.size(); first += rows * columns_)
    database_.change(sql, std::span(values_).subspan(first, rows * columns_));
  values_.clear();
  texts_.clear();
  bytes_ = 0;
}

std::string BulkInsert::statement_for(std::size_t rows) const {
  const std::string row = "(" + join(Strings(columns_, "?"), ",") + ")";
  return fmt::format("INSERT INTO {} VALUES {} {}", table_, join(Strings(rows, row), ","), ending_);
}

}  // namespace muster
