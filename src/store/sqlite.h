#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "base/file.h"

struct sqlite3;
struct sqlite3_stmt;

namespace muster {

/// Marks a parameter as bytes, where a plain string is text.
struct Blob {
  std::string_view bytes;
};

/// One SQLite connection, for one thread at a time. Failures throw Error, naming the file.
class Database {
 public:
  /// The rows of a statement. It holds a read lock until it is destroyed.
  class Rows {
   public:
    Rows(Database& database, sqlite3_stmt* statement);

    bool next();
    bool is_null(int column) const;
    std::int64_t integer(int column) const;
    double real(int column) const;
    std::string text(int column) const;

   private:
    friend class Database;

    void bind(int index, std::string_view text);
    void bind(int index, Blob blob);
    void bind(int index, double number);
    void bind(int index, std::integral auto number) { bind_integer(index, static_cast<std::int64_t>(number)); }
    void bind_integer(int index, std::int64_t number);

    Database& database_;
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
  };

  /// Rolls back unless it is committed.
  class Transaction {
   public:
    explicit Transaction(Database& database);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();

    void commit() { database_.run("COMMIT"); }

   private:
    Database& database_;
  };

  explicit Database(fs::path file);

  /// `sql` is a literal; its statement is prepared once.
  template <class... Values>
  Rows query(const char* sql, const Values&... values) {
    Rows rows(*this, prepare(sql));
    [[maybe_unused]] int index = 0;
    (rows.bind(++index, values), ...);
    return rows;
  }

  /// Returns the number of rows changed.
  template <class... Values>
  int run(const char* sql, const Values&... values) {
    query(sql, values...).next();
    return changes();
  }

  void run_script(const std::string& sql);
  void use_write_ahead_log();
  std::int64_t last_id() const;
  const fs::path& file() const { return file_; }

 private:
  sqlite3_stmt* prepare(const char* sql);
  int changes() const;
  void check(int status) const;

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
};

}  // namespace muster
