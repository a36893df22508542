#pragma once

// A target defines `fuzz`. Bad input may throw Error; any other exception, a crash or a broken `require` is a finding.

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string_view>

#include "base/error.h"

namespace muster {

void fuzz(std::string_view input);

inline void require(bool holds) {
  if (!holds) std::abort();
}

template <class Task>
void unless_refused(Task task) {
  try {
    task();
  } catch (const Error& error) {
    require(*error.what() != '\0');
  }
}

/// Takes what comes before the first `separator` from the front of `input`.
inline std::string_view take_part(std::string_view& input, char separator) {
  const std::string_view part = input.substr(0, input.find(separator));
  input.remove_prefix(std::min(input.size(), part.size() + 1));
  return part;
}

}  // namespace muster
