#pragma once

#include <optional>

#include "store/postgresql/connection.h"

namespace muster {

/// The row that says which controller may write, and until when by the database's clock. For one thread at a time.
class LeaderRow {
 public:
  struct State {
    std::int64_t epoch = 0;  ///< 0 until a controller has led.
    Seconds expires_at = 0;
    bool has_expired = false;
    std::string authority;  ///< The fingerprint of the one in its holder's data folder.
  };

  /// Migrates the store.
  LeaderRow(DatabaseUrl url, Seconds lease_s);

  State read();

  /// Begins the epoch after `seen`, if that one is still the last and has expired.
  std::optional<std::int64_t> take(std::int64_t seen, const std::string& authority);

  /// False once a later epoch has begun.
  bool renew(std::int64_t epoch) { return expire_in(lease_s_, epoch); }
  void give_up(std::int64_t epoch) { expire_in(0, epoch); }

  /// Has new tokens carry a standby's address, and that of the leader even after it has gone.
  void list_standby(const std::string& address);

 private:
  bool expire_in(Seconds wait_s, std::int64_t epoch);

  Postgresql database_;
  Seconds lease_s_;
};

}  // namespace muster
