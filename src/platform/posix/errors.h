#pragma once

#include <cerrno>
#include <string>
#include <system_error>

#include "base/error.h"
#include "platform/mishaps.h"

namespace muster::platform {

[[noreturn]] inline void fail(const std::string& action, int error = errno) {
  const std::string message = "cannot " + action + ": " + std::generic_category().message(error);
  if (is_shortage(Error(message))) record_mishap(Mishap::shortage, message);
  throw Error(message);
}

/// Repeats a system call that a signal interrupted.
template <class Call>
auto uninterrupted(Call call) {
  auto result = call();
  while (result == -1 && errno == EINTR) result = call();
  return result;
}

}  // namespace muster::platform
