#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "base/time.h"

namespace muster::load {

/// An OAuth token that the users of one event loop share. One of them renews it while the others go on with the old
/// one.
struct AccessToken {
  std::string value;
  std::string error;  ///< Why the latest request for it failed.
  Seconds renew_at = 0;
  Seconds expires_at = 0;
  Seconds asked_at = 0;
  bool is_being_fetched = false;

  void received(std::string token, std::optional<Seconds> lifetime_s, Seconds now) {
    constexpr double used_share = 0.75;
    constexpr Seconds shortest_use_s = 0.1;
    value = std::move(token);
    renew_at = std::max(asked_at + lifetime_s.value_or(never) * used_share, now + shortest_use_s);
    expires_at = std::max(asked_at + lifetime_s.value_or(never), renew_at);
  }

  /// When a server has refused it.
  void renew_soon(Seconds now) { renew_at = std::min(renew_at, std::max(asked_at + 1, now)); }
};

}  // namespace muster::load
