#include "store/copying.h"

#include <fmt/core.h>

#include "base/text.h"
#include "store/sql/bulk_insert.h"

namespace muster {
namespace {

/// In the order of their making, so that each follows those that it refers to. PostgreSQL's own tables are not here.
Strings tables_of(Sqlite& database) {
  Strings tables;
  for (Database::Rows row = database.query(
           "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT LIKE 'sqlite%' ORDER BY rowid");
       row.next();) {
    tables.push_back(row.text(0));
  }
  return tables;
}

std::int64_t single_integer(Database::Rows row) { return row.next() ? row.integer(0) : 0; }

/// Empty for a table that gives out no ids.
std::string sequence_of(Database& postgresql, const std::string& table) {
  Database::Rows row = postgresql.query(
      "SELECT pg_get_serial_sequence(?1, attname) FROM pg_attribute WHERE attrelid = ?1::regclass AND attidentity <> "
      "''",
      table);
  return row.next() ? row.text(0) : std::string();
}

std::uint64_t copy_rows(Database& from, Database& to, const std::string& table) {
  const std::string count = "SELECT count(*) FROM " + table;
  if (single_integer(to.query(count)) > 0) {
    throw InputError(fmt::format("{} already has rows in its table {}", to.name(), table), "copy to an empty database");
  }
  BulkInsert insert(to, table);
  for (Database::Rows row = from.scan("SELECT * FROM " + table); row.next();) insert.add(row.values());
  insert.flush();
  return static_cast<std::uint64_t>(single_integer(to.query(count)));
}

/// `carry_ids` is called for each table once its rows are there.
template <class CarryIds>
std::uint64_t copy_tables(const Strings& tables, Database& from, Database& to, CarryIds carry_ids) {
  const Database::Transaction snapshot(from, Database::Access::snapshot);
  Database::Transaction transaction(to);
  std::uint64_t rows = 0;
  for (const std::string& table : tables) {
    rows += copy_rows(from, to, table);
    carry_ids(table);
  }
  transaction.commit();
  return rows;
}

}  // namespace

std::uint64_t copy_store(Sqlite& from, Postgresql& to) {
  return copy_tables(tables_of(from), from, to, [&](const std::string& table) {
    const std::string sequence = sequence_of(to, table);
    if (sequence.empty()) return;
    // The ids of rows that have been removed are not given out again.
    const std::int64_t last =
        std::max(single_integer(from.query("SELECT seq FROM sqlite_sequence WHERE name = ?", table)),
                 single_integer(from.query("SELECT max(id) FROM " + table)));
    to.query("SELECT setval(?::regclass, ?, false)", sequence, last + 1);
  });
}

std::uint64_t copy_store(Database& postgresql, Sqlite& to) {
  return copy_tables(tables_of(to), postgresql, to, [&](const std::string& table) {
    const std::string sequence = sequence_of(postgresql, table);
    if (sequence.empty()) return;
    set_last_id(to, table,
                single_integer(postgresql.query("SELECT last_value - (NOT is_called)::int FROM " + sequence)));
  });
}

void set_last_id(Sqlite& database, const std::string& table, std::int64_t last) {
  database.run("DELETE FROM sqlite_sequence WHERE name = ?", table);
  database.run("INSERT INTO sqlite_sequence VALUES (?, ?)", table, last);
}

}  // namespace muster
