#include "controller/failover/leadership.h"

#include <fmt/core.h>

#include <condition_variable>
#include <functional>
#include <mutex>

#include "base/log.h"
#include "base/repeating.h"
#include "controller/controller.h"
#include "net/certificates.h"
#include "platform/files.h"

namespace muster {
namespace {

// Short enough for an agent that holds a lock to find the new leader before it must stop its tests
// (model/lease_times.h).
constexpr Seconds leader_lease_s = 5;
constexpr Seconds renewed_every_s = 1;
constexpr Seconds mark_read_every_s = 0.25;
constexpr Seconds mark_assures_for_s = 1;
constexpr Seconds advertised_every_s = 60;

std::string authority_of(const fs::path& data_folder) {
  platform::create_private_folder(data_folder);
  return net::Authority(data_folder / authority_file).fingerprint();
}

LeaderRow::State read_own_row(LeaderRow& row, const StoreLocation& location, const std::string& authority) {
  const std::string folder = location.data_folder.string();
  const std::string& database = location.database->name();
  // The mark comes first, because another controller in this folder may be about to take the row and then write it.
  const fs::path mark = location.data_folder / leader_file;
  const bool has_led = fs::exists(mark);
  LeaderRow::State state = row.read();
  if (state.authority == authority) return state;
  // It would resume the lab's runs without their files, and no agent would trust it.
  if (!state.authority.empty()) {
    throw InputError(fmt::format("another controller has led on {}, and its data folder is not {}", database, folder),
                     "give that folder with --data, or give another lab another database; if the folder is lost, run "
                     "`UPDATE leader SET authority = ''` in the database");
  }
  // It would take the folder's artifacts for those of runs that are gone, and remove them.
  if (has_led) {
    throw InputError(fmt::format("{} has been used with another database than {}", folder, database),
                     fmt::format("check the URL and --data; if they are right, remove {}", mark.string()));
  }
  return state;
}

}  // namespace

void check_folder_suits_database(const StoreLocation& location) {
  if (!location.database) return;
  LeaderRow row(*location.database, leader_lease_s);
  read_own_row(row, location, authority_of(location.data_folder));
}

Leadership::Leadership(StoreLocation location)
    : location_(std::move(location)), authority_(authority_of(location_.data_folder)) {}

Leadership::~Leadership() {
  reading_mark_ = {};
  renewing_ = {};
  try {
    if (location_.epoch && has_database()) row_->give_up(*location_.epoch);
  } catch (const std::exception& error) {
    log_warning(std::string("cannot hand the lead over: ") + error.what());
  }
}

Leadership::Standing Leadership::bid() {
  try {
    return try_to_lead();
  } catch (const Outage&) {
    // The leader could not renew its lease either, and goes first when the database is back.
    if (first_seen_) bids_from_ = never;
    throw;
  }
}

Leadership::Standing Leadership::try_to_lead() {
  if (!row_) row_.emplace(*location_.database, leader_lease_s);
  const LeaderRow::State state = read_own_row(*row_, location_, authority_);
  if (bids_from_ == never) bids_from_ = steady_now() + leader_lease_s;
  if (!first_seen_) first_seen_ = state;
  const bool holder_is_alive = !state.has_expired && state.expires_at != first_seen_->expires_at;
  const Seconds asked_at = steady_now();
  if (state.has_expired && asked_at >= bids_from_) location_.epoch = row_->take(state.epoch, authority_);
  if (!location_.epoch) return holder_is_alive ? Standing::standby : Standing::unsure;

  leased_until_ = asked_at + leader_lease_s;
  remember_database(location_.data_folder, *location_.database);
  // In place, because a network file system may take long to show that a name has passed to another file.
  write_file(location_.data_folder / leader_file, std::to_string(*location_.epoch));
  renewing_ = repeat_every(renewed_every_s, [this] { renew(); });
  reading_mark_ = repeat_every(mark_read_every_s, [this] { read_mark(); });
  return Standing::leader;
}

void Leadership::advertise(const std::string& addresses) {
  if (!row_ || steady_now() < advertised_at_ + advertised_every_s) return;
  row_->list_standby(addresses);
  advertised_at_ = steady_now();
}

bool Leadership::has_database() const { return steady_now() < leased_until_ - leader_lease_s + (3 * renewed_every_s); }

void Leadership::renew() {
  const Seconds asked_at = steady_now();
  std::string trouble;
  try {
    if (row_->renew(*location_.epoch)) {
      leased_until_ = asked_at + leader_lease_s;
    } else {
      deposed_ = true;
    }
  } catch (const std::exception& error) {
    trouble = error.what();
  }
  if (std::exchange(trouble_, trouble) != trouble) log_warning(trouble.empty() ? "the database is back" : trouble);
}

void Leadership::read_mark() {
  const Seconds asked_at = steady_now();
  try {
    const double marked = parse_number(read_file(location_.data_folder / leader_file)).value_or(0);
    const auto own = static_cast<double>(*location_.epoch);
    if (marked == own) marked_until_ = asked_at + mark_assures_for_s;
    if (marked > own) deposed_ = true;
  } catch (const std::exception&) {
    marked_until_ = 0;  // The lease alone assures it then.
  }
}

}  // namespace muster
