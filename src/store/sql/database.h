#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/error.h"

namespace muster {

enum class Dialect : std::uint8_t { sqlite, postgresql };

/// Marks a parameter as bytes, where a plain string is text.
struct Blob {
  std::string_view bytes;
};

/// A parameter, or a column of a row. The first is NULL.
using SqlValue = std::variant<std::monostate, std::int64_t, double, std::string_view, Blob>;

/// The database cannot be used at present, and may be later.
class Outage : public Error {
 public:
  using Error::Error;
};

/// The connection broke during a commit, which may or may not have happened.
class CommitInDoubt : public Outage {
 public:
  explicit CommitInDoubt(const Outage& cause) : Outage(cause) {}
};

/// One connection to SQLite or PostgreSQL, for one thread at a time. Parameters are written `?` or `?1` for both.
/// Failures throw Error, naming the database.
class Database {
 public:
  /// What a dialect provides for Rows.
  class Cursor {
   public:
    virtual ~Cursor() = default;

    virtual bool next() = 0;
    virtual int columns() const = 0;
    virtual SqlValue at(int column) = 0;
  };

  /// The rows of a statement. In SQLite it holds a read lock until it is destroyed.
  class Rows {
   public:
    explicit Rows(std::unique_ptr<Cursor> cursor) : cursor_(std::move(cursor)) {}

    bool next() { return cursor_->next(); }
    bool is_null(int column) const;
    std::int64_t integer(int column) const;
    double real(int column) const;
    std::string text(int column) const;

    /// They last until the next row.
    std::vector<SqlValue> values() const;

   private:
    std::unique_ptr<Cursor> cursor_;
  };

  /// A snapshot only reads, sees one moment, and holds up no writer.
  enum class Access : std::uint8_t { write, snapshot };

  /// Rolls back unless it is committed.
  class Transaction {
   public:
    explicit Transaction(Database& database, Access access = Access::write);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction() { database_.roll_back(); }

    void commit() { database_.commit(); }

   private:
    Database& database_;
  };

  Database() = default;
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  virtual ~Database() = default;

  /// Each text of `sql` is prepared once. One that writes needs a Transaction.
  template <class... Values>
  Rows query(std::string_view sql, const Values&... values) {
    return Rows(open(sql, std::array<SqlValue, sizeof...(values)>{parameter(values)...}));
  }

  Rows query_with(std::string_view sql, std::span<const SqlValue> values) { return Rows(open(sql, values)); }

  /// For more rows than memory should hold. No other statement may run until they have been read.
  template <class... Values>
  Rows scan(std::string_view sql, const Values&... values) {
    return Rows(open_stream(sql, std::array<SqlValue, sizeof...(values)>{parameter(values)...}));
  }

  /// Returns the number of rows changed.
  template <class... Values>
  int run(std::string_view sql, const Values&... values) {
    return change(sql, std::array<SqlValue, sizeof...(values)>{parameter(values)...});
  }

  virtual int change(std::string_view sql, std::span<const SqlValue> values) = 0;
  virtual void run_script(const std::string& sql) = 0;
  virtual Dialect dialect() const = 0;

  /// For messages. It holds no secret.
  virtual std::string name() const = 0;

 private:
  static SqlValue parameter(std::string_view text) { return text; }
  static SqlValue parameter(Blob blob) { return blob; }
  static SqlValue parameter(double number) { return number; }
  static SqlValue parameter(std::integral auto number) { return static_cast<std::int64_t>(number); }

  virtual std::unique_ptr<Cursor> open(std::string_view sql, std::span<const SqlValue> values) = 0;
  virtual std::unique_ptr<Cursor> open_stream(std::string_view sql, std::span<const SqlValue> values) {
    return open(sql, values);
  }
  virtual void begin(Access access) = 0;
  virtual void commit() = 0;

  /// Does nothing outside a transaction.
  virtual void roll_back() noexcept = 0;
};

}  // namespace muster
