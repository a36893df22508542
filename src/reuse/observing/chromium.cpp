#include "reuse/observing/chromium.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace muster::reuse {
namespace {

constexpr auto programs = std::to_array<std::string_view>(
    {"chrome", "chromium", "chrome-headless-shell", "chromium-headless-shell", "headless_shell", "msedge"});

/// It connects a datagram socket to this address to learn whether IPv6 has a route, and sends nothing.
constexpr std::string_view ipv6_probe = "[2001:4860:4860::8888]:443";

/// It asks the desktop about such things as the battery.
bool is_desktop_bus(std::string_view peer) {
  return peer.ends_with("/run/dbus/system_bus_socket") || (peer.starts_with("/run/user/") && peer.ends_with("/bus"));
}

bool is_chromium(int thread) {
  std::error_code gone;
  const std::string program = fs::read_symlink(fmt::format("/proc/{}/exe", thread), gone).string();
  return std::ranges::count(programs, last_name(program)) > 0;
}

}  // namespace

bool is_routine_of_chromium(const platform::Access& access, const Places& places) {
  const bool probes =
      access.act == platform::Act::connect && (access.subject == ipv6_probe || is_desktop_bus(access.subject));
  const bool seeks_leftovers = access.act == platform::Act::list && places.is_temporary_folder(access.subject);
  return (probes || seeks_leftovers) && is_chromium(access.thread);
}

}  // namespace muster::reuse
