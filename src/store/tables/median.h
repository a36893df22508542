#pragma once

#include <algorithm>
#include <optional>
#include <vector>

#include "base/time.h"

namespace muster {

inline std::optional<Seconds> median_of(std::vector<Seconds> values) {
  if (values.empty()) return std::nullopt;
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace muster
