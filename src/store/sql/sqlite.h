#pragma once

#include <map>

#include "base/file.h"
#include "store/sql/database.h"

struct sqlite3;
struct sqlite3_stmt;

namespace muster {

class Sqlite final : public Database {
 public:
  /// Makes the file if there is none, and keeps it private to its owner.
  explicit Sqlite(fs::path file);

  int change(std::string_view sql, std::span<const SqlValue> values) override;
  void run_script(const std::string& sql) override;
  Dialect dialect() const override { return Dialect::sqlite; }
  std::string name() const override { return file_.string(); }

  void use_write_ahead_log();

 private:
  class Steps;
  using Statement = std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>;

  std::unique_ptr<Cursor> open(std::string_view sql, std::span<const SqlValue> values) override;
  void begin(Access access) override { run(access == Access::write ? "BEGIN IMMEDIATE" : "BEGIN"); }
  void commit() override { run("COMMIT"); }
  void roll_back() noexcept override;

  sqlite3_stmt* prepare(std::string_view sql);
  void check(int status) const;

  fs::path file_;
  std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
  std::map<std::string, Statement, std::less<>> statements_;
};

}  // namespace muster
