// The leader row is changed by single statements, outside any transaction, so a controller cannot freeze with it
// locked.

#include "store/postgresql/leader_row.h"

#include "store/migrations.h"

namespace muster {

LeaderRow::LeaderRow(DatabaseUrl url, Seconds lease_s) : database_(std::move(url)), lease_s_(lease_s) {
  migrate(database_);
}

LeaderRow::State LeaderRow::read() {
  Database::Rows row = database_.query(
      "SELECT epoch, extract(epoch FROM expires_at)::float8, expires_at <= clock_timestamp(), authority FROM leader");
  if (!row.next()) throw Error(database_.name() + " has lost the row of its table leader");
  return {row.integer(0), row.real(1), row.integer(2) != 0, row.text(3)};
}

std::optional<std::int64_t> LeaderRow::take(std::int64_t seen, const std::string& authority) {
  // A leader that froze in the middle of a write still holds its share of the row.
  database_.query(
      "SELECT pg_terminate_backend(pid) FROM pg_locks WHERE relation = 'leader'::regclass AND mode = 'RowShareLock' "
      "AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) "
      "AND pid NOT IN (SELECT pid FROM pg_locks WHERE relation = 'leader'::regclass AND mode = 'RowExclusiveLock') "
      "AND EXISTS (SELECT FROM leader WHERE epoch = ? AND expires_at <= clock_timestamp())",
      seen);
  Database::Rows row = database_.query(
      "UPDATE leader SET epoch = epoch + 1, expires_at = clock_timestamp() + make_interval(secs => ?), authority = ? "
      "WHERE epoch = (SELECT epoch FROM leader WHERE epoch = ? AND expires_at <= clock_timestamp() "
      "FOR UPDATE SKIP LOCKED) RETURNING epoch",
      lease_s_, authority, seen);
  return row.next() ? std::optional(row.integer(0)) : std::nullopt;
}

bool LeaderRow::expire_in(Seconds wait_s, std::int64_t epoch) {
  // The commit does not wait for the disk: a slow one must not cost a leader its lease, and a lost renewal is harmless.
  return database_
      .query(
          "UPDATE leader SET expires_at = clock_timestamp() + make_interval(secs => ?) WHERE epoch = ? "
          "RETURNING set_config('synchronous_commit', 'off', true)",
          wait_s, epoch)
      .next();
}

void LeaderRow::list_standby(const std::string& address) {
  database_.query(
      "INSERT INTO controllers SELECT ?, now() UNION SELECT value, now() FROM settings WHERE name = 'address' "
      "ORDER BY 1 ON CONFLICT (address) DO UPDATE SET seen_at = now()",
      address);
  database_.query("DELETE FROM controllers WHERE seen_at < now() - interval '1 day'");
}

}  // namespace muster
