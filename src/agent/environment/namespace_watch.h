#pragma once

#include <list>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/text.h"
#include "platform/file_view.h"
#include "platform/socket_relay.h"

namespace muster {

/// Notices when a test does what its mount namespace would spoil: it has a container engine mount the project, or it
/// calls sudo. The test may hide that from its result, by skipping or by passing on other files.
class NamespaceWatch {
 public:
  using Grafts = std::vector<platform::FileView::Graft>;

  /// `project` is what the namespace shows of the shipped files, and `folder` is this object's own.
  NamespaceWatch(Grafts project, const std::set<fs::path>& engine_sockets, StringMap environment, fs::path folder);

  /// What the namespace must show in place of the engines' sockets and of sudo.
  const Grafts& stand_ins() const { return stand_ins_; }

  /// Why results from the namespace no longer count, or nothing. Any thread may ask.
  std::string trouble();

  /// The same, but nothing if `trouble` has told of its latest cause.
  std::string untold_trouble();

 private:
  void watch_engine(const fs::path& socket);
  void watch_sudo();
  bool may_mount(const fs::path& source);
  void check_sudo();

  const Grafts project_;
  const StringMap environment_;
  const fs::path folder_;
  Grafts stand_ins_;

  std::mutex mutex_;
  std::optional<fs::path> sudo_;  ///< While a call of it would be news.
  std::string trouble_;
  bool is_told_ = false;
  std::list<platform::SocketRelay> relays_;
};

}  // namespace muster
