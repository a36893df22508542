#include "agent/environment/namespace_watch.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "agent/environment/container_engines.h"
#include "platform/files.h"
#include "platform/process.h"

namespace muster {
namespace {

constexpr const char* remedy = "set same_paths = false in [run] to run the tests without a mount namespace";
constexpr const char* sudo_was_called = "sudo-was-called";
constexpr Seconds patience_with_sudo_s = 10;

}  // namespace

NamespaceWatch::NamespaceWatch(Grafts project, const std::set<fs::path>& engine_sockets, StringMap environment,
                               fs::path folder)
    : project_(std::move(project)), environment_(std::move(environment)), folder_(std::move(folder)) {
  platform::create_private_folder(folder_);
  for (const fs::path& socket : engine_sockets) watch_engine(socket);
  if (!platform::FileView::allows_changing_user()) watch_sudo();
  std::erase_if(stand_ins_, [&](const platform::FileView::Graft& stand_in) {
    return std::ranges::any_of(project_, [&](const auto& graft) { return is_within(stand_in.target, graft.target); });
  });
}

void NamespaceWatch::watch_engine(const fs::path& socket) {
  const fs::path place = folder_ / fmt::format("engine-{}", relays_.size());
  relays_.emplace_back(place, socket, [this] {
    return [this, requests = MountRequests()](std::string_view bytes) mutable {
      return std::ranges::all_of(requests.add(bytes), [this](const fs::path& source) { return may_mount(source); });
    };
  });
  stand_ins_.push_back({place, socket});
}

bool NamespaceWatch::may_mount(const fs::path& source) {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(source, unreadable);
  const auto overlaps = [&](const platform::FileView::Graft& graft) {
    return is_within(source.lexically_normal(), graft.target) || is_within(real, graft.target) ||
           is_within(graft.target, real);
  };
  if (std::ranges::none_of(project_, overlaps)) return true;
  const std::scoped_lock lock(mutex_);
  trouble_ =
      fmt::format("a test asked a container engine to mount {}, where the engine would not find the shipped files; {}",
                  source.string(), remedy);
  is_told_ = false;
  return false;
}

void NamespaceWatch::watch_sudo() {
  sudo_ = platform::find_program("sudo", environment_);
  if (!sudo_) return;
  const fs::path script = folder_ / "sudo";
  write_file(script, fmt::format("#!/bin/sh\n: >{}\necho 'sudo: cannot change user; {}' >&2\nexit 1\n",
                                 shell_quote((folder_ / sudo_was_called).string()), remedy));
  fs::permissions(script, fs::perms::owner_all);
  stand_ins_.push_back({script, fs::canonical(*sudo_)});
}

void NamespaceWatch::check_sudo() {
  if (!sudo_ || !fs::exists(folder_ / sudo_was_called)) return;
  // Where it would have refused this user anyway, the test has had the right answer.
  const platform::Command list_rights{{sudo_->string(), "-n", "-l"}, "/", environment_};
  sudo_.reset();
  if (!platform::run_to_end(list_rights, patience_with_sudo_s).status.succeeded()) return;
  trouble_ = fmt::format("a test called sudo, which works in the namespace only if the agent is root; {}", remedy);
  is_told_ = false;
}

std::string NamespaceWatch::trouble() {
  const std::scoped_lock lock(mutex_);
  check_sudo();
  is_told_ = true;
  return trouble_;
}

std::string NamespaceWatch::untold_trouble() {
  const std::scoped_lock lock(mutex_);
  check_sudo();
  return std::exchange(is_told_, true) ? "" : trouble_;
}

}  // namespace muster
