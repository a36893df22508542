#pragma once

#include <string_view>

#include "base/text.h"

namespace muster::net {

/// The path and query of a request, decoded.
struct Target {
  Strings segments;
  StringMap query;

  /// Throws InputError.
  static Target parse(std::string_view text);
};

}  // namespace muster::net
