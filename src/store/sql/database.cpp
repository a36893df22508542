#include "store/sql/database.h"

namespace muster {
namespace {

template <class Number>
Number number_in(const SqlValue& value) {
  if (const auto* whole = std::get_if<std::int64_t>(&value)) return static_cast<Number>(*whole);
  const auto* real = std::get_if<double>(&value);
  return real != nullptr ? static_cast<Number>(*real) : 0;
}

}  // namespace

bool Database::Rows::is_null(int column) const { return std::holds_alternative<std::monostate>(cursor_->at(column)); }

std::int64_t Database::Rows::integer(int column) const { return number_in<std::int64_t>(cursor_->at(column)); }

double Database::Rows::real(int column) const { return number_in<double>(cursor_->at(column)); }

std::string Database::Rows::text(int column) const {
  const SqlValue value = cursor_->at(column);
  if (const auto* blob = std::get_if<Blob>(&value)) return std::string(blob->bytes);
  const auto* text = std::get_if<std::string_view>(&value);
  return text != nullptr ? std::string(*text) : std::string();
}

std::vector<SqlValue> Database::Rows::values() const {
  std::vector<SqlValue> values;
  values.reserve(static_cast<std::size_t>(cursor_->columns()));
  for (int column = 0; column < cursor_->columns(); ++column) values.push_back(cursor_->at(column));
  return values;
}

Database::Transaction::Transaction(Database& database, Access access) : database_(database) { database.begin(access); }

}  // namespace muster
