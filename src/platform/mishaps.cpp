#include "platform/mishaps.h"

#include <algorithm>
#include <array>
#include <map>
#include <mutex>
#include <new>
#include <system_error>

namespace muster::platform {
namespace {

struct Mishaps {
  struct Latest {
    Seconds at = 0;
    std::string description;
  };

  std::mutex mutex;
  std::map<Mishap, Latest> latest;
};

Mishaps& mishaps() {
  static auto* const never_destroyed = new Mishaps;  // The signals' thread runs until the process ends.
  return *never_destroyed;
}

}  // namespace

void record_mishap(Mishap kind, std::string description) {
  const std::scoped_lock lock(mishaps().mutex);
  mishaps().latest[kind] = {steady_now(), std::move(description)};
}

std::optional<std::string> mishap_since(Mishap kind, Seconds time) {
  const std::scoped_lock lock(mishaps().mutex);
  const auto found = mishaps().latest.find(kind);
  if (found == mishaps().latest.end() || found->second.at < time) return std::nullopt;
  return found->second.description;
}

bool is_shortage(const std::exception& error) {
  if (dynamic_cast<const std::bad_alloc*>(&error) != nullptr) return true;
  constexpr std::array shortages{std::errc::too_many_files_open, std::errc::too_many_files_open_in_system,
                                 std::errc::not_enough_memory, std::errc::resource_unavailable_try_again};
  // The system's own words are all that the errors of Muster, the standard library and Asio have in common.
  const std::string_view message = error.what();
  return std::ranges::any_of(shortages, [&](std::errc code) {
    return message.find(std::make_error_code(code).message()) != std::string_view::npos;
  });
}

}  // namespace muster::platform
