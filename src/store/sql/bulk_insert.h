#pragma once

#include <deque>
#include <span>
#include <string>
#include <vector>

#include "store/sql/database.h"

namespace muster {

/// Inserts rows many to a statement, which saves PostgreSQL a round trip for each. It needs a Transaction.
class BulkInsert {
 public:
  /// `table` may name its columns, and `ending` is a clause such as ON CONFLICT.
  BulkInsert(Database& database, std::string table, std::string ending = {})
      : database_(database), table_(std::move(table)), ending_(std::move(ending)) {}

  void add(std::span<const SqlValue> row);

  /// Writes the rows that are still held.
  void flush();

 private:
  std::string statement_for(std::size_t rows) const;

  Database& database_;
  std::string table_;
  std::string ending_;
  std::size_t columns_ = 0;
  std::vector<SqlValue> values_;
  std::deque<std::string> texts_;  ///< What `values_` points to.
  std::size_t bytes_ = 0;
};

}  // namespace muster
