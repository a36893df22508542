#pragma once

#include <map>
#include <optional>

#include "base/time.h"
#include "store/postgresql/url.h"
#include "store/sql/database.h"

struct pg_conn;
struct pg_result;

namespace muster {

struct Parameters;

/// A connection that is made again whenever it has broken. Until that works, its calls throw Outage.
class Postgresql final : public Database {
 public:
  /// With an `epoch`, it writes only while the leader row has that epoch, and the server refuses any write that has not
  /// checked. Throws InputError if the server is there and turns it away.
  explicit Postgresql(DatabaseUrl url, std::optional<std::int64_t> epoch = {});

  int change(std::string_view sql, std::span<const SqlValue> values) override;
  void run_script(const std::string& sql) override;
  Dialect dialect() const override { return Dialect::postgresql; }
  std::string name() const override { return url_.name(); }

 private:
  class Results;
  using Result = std::unique_ptr<pg_result, void (*)(pg_result*)>;

  std::unique_ptr<Cursor> open(std::string_view sql, std::span<const SqlValue> values) override;
  std::unique_ptr<Cursor> open_stream(std::string_view sql, std::span<const SqlValue> values) override;
  void begin(Access access) override;
  void commit() override;
  void roll_back() noexcept override;

  void connect();
  void hang_up();
  const char* prepare(std::string_view sql, const Parameters& parameters);
  Result execute(std::string_view sql, std::span<const SqlValue> values);
  Result checked(pg_result* raw);

  template <class Step>
  auto on_connection(Step step);

  DatabaseUrl url_;
  std::optional<std::int64_t> epoch_;
  std::unique_ptr<pg_conn, void (*)(pg_conn*)> connection_;
  std::map<std::string, std::string, std::less<>> statement_names_;
  bool in_transaction_ = false;
  std::string failure_;  ///< Of the last attempt to connect.
  Seconds next_attempt_at_ = 0;
};

}  // namespace muster
