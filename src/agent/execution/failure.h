#pragma once

#include <initializer_list>
#include <string_view>

#include "base/text.h"
#include "base/time.h"

namespace muster {

/// Something that went wrong in a test, a host or a script, before anyone is blamed for it.
struct Failure {
  Seconds lasted_s = 0;  ///< How long the work had been going on.
  bool is_death = false;
  std::string_view message;
  std::string_view output;

  bool mentions(std::initializer_list<std::string_view> phrases) const {
    for (const std::string_view phrase : phrases) {
      if (contains(message, phrase) || contains(output, phrase)) return true;
    }
    return false;
  }

  bool mentions_full_disk() const { return mentions({"No space left on device", "not enough space on the disk"}); }
};

}  // namespace muster
