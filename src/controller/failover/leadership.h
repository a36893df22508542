#pragma once

#include <algorithm>
#include <atomic>
#include <optional>
#include <string>
#include <thread>

#include "store/location.h"
#include "store/postgresql/leader_row.h"

namespace muster {

/// Throws InputError if the data folder and the database are not those of one lab.
void check_folder_suits_database(const StoreLocation& location);

/// One controller's bid to lead those that share its database and its data folder, and then its term.
///
/// The database decides who leads. Each new leader also writes its epoch in the folder, from which one that has lost
/// the database can tell an outage, which it sits out, from having been replaced.
class Leadership {
 public:
  enum class Standing : std::uint8_t {
    unsure,   ///< The lease has yet to run out, and its holder has given no sign of life.
    standby,  ///< Another controller leads.
    leader,
  };

  explicit Leadership(StoreLocation location);
  Leadership(const Leadership&) = delete;
  Leadership& operator=(const Leadership&) = delete;

  /// Lets a standby take over at once.
  ~Leadership();

  /// Call it every moment until it wins. Throws Outage, and InputError for a folder that is not the database's.
  Standing bid();

  /// Call it every moment while standing by. Throws Outage.
  void advertise(const std::string& addresses);

  // Any thread may call these once the bid is won:

  /// With the epoch that its writes must check.
  const StoreLocation& location() const { return location_; }

  /// Whether it is sure that no other controller has begun to work.
  bool is_assured() const { return !deposed_ && steady_now() < std::max<Seconds>(leased_until_, marked_until_); }
  bool is_deposed() const { return deposed_; }
  bool has_database() const;

 private:
  Standing try_to_lead();
  void renew();
  void read_mark();

  StoreLocation location_;
  std::string authority_;
  std::optional<LeaderRow> row_;
  std::optional<LeaderRow::State> first_seen_;
  Seconds bids_from_ = 0;
  Seconds advertised_at_ = -never;
  std::string trouble_;

  std::atomic<Seconds> leased_until_ = 0;
  std::atomic<Seconds> marked_until_ = 0;
  std::atomic<bool> deposed_ = false;
  std::jthread renewing_;
  std::jthread reading_mark_;  ///< Either may hang without holding up the other.
};

}  // namespace muster
