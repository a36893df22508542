#include "reuse/observing/routines.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "files/glob.h"

namespace muster::reuse {
namespace {

constexpr auto names_of_chromium = std::to_array<std::string_view>(
    {"chrome", "chromium", "chrome-headless-shell", "chromium-headless-shell", "headless_shell", "msedge"});

/// It connects a datagram socket to this address to learn whether IPv6 has a route, and sends nothing.
constexpr std::string_view ipv6_probe = "[2001:4860:4860::8888]:443";

/// It asks the desktop about such things as the battery.
bool is_desktop_bus(std::string_view peer) {
  return peer.ends_with("/run/dbus/system_bus_socket") || (peer.starts_with("/run/user/") && peer.ends_with("/bus"));
}

std::string program_of(int thread) {
  std::error_code gone;
  return fs::read_symlink(fmt::format("/proc/{}/exe", thread), gone).filename().string();
}

}  // namespace

bool is_routine_of_chromium(const platform::Access& access, const Places& places) {
  const bool probes =
      access.act == platform::Act::connect && (access.subject == ipv6_probe || is_desktop_bus(access.subject));
  const bool seeks_leftovers = access.act == platform::Act::list && places.is_temporary_folder(access.subject);
  return (probes || seeks_leftovers) && std::ranges::count(names_of_chromium, program_of(access.thread)) > 0;
}

Strings names_sought(const platform::Access& listing, const Places& places) {
  // esbuild, which loads Vite's settings, lists every folder up to the root in its search for settings and modules.
  if (!places.is_above_project(listing.subject) || program_of(listing.thread) != "esbuild") return {"*"};
  return split(
      "package.json tsconfig.json jsconfig.json node_modules .pnp.* *.js *.mjs *.cjs *.jsx *.ts *.mts *.cts *.tsx",
      ' ');
}

void ExtensionSearch::see_reading(const std::string& path, int thread) {
  has_ended_ |= path.ends_with("/nunit.framework.dll");
  if (has_ended_) engine_.clear();
  if (has_ended_ || !path.ends_with("/nunit.engine.core.dll")) return;
  engine_ = path;
  thread_ = thread;
}

Strings ExtensionSearch::names_sought(const std::string& folder, int thread) const {
  if (thread != thread_ || engine_.empty() || !lies_in(engine_, folder)) return {};
  return {"NUnit.Extension.*", "nunit-extension-*", "*.addins", "*.dll"};
}

bool ExtensionSearch::passes_over(const platform::Access& access, const Places& places) const {
  if (engine_.empty() || access.act != platform::Act::examine) return false;
  const Strings patterns = names_sought(parent_of(access.subject), access.thread);
  const auto is_sought = [&](const std::string& pattern) { return name_matches(pattern, last_name(access.subject)); };
  std::error_code gone;
  return !patterns.empty() && std::ranges::none_of(patterns, is_sought) &&
         fs::is_symlink(places.outside(access.subject), gone);
}

}  // namespace muster::reuse
