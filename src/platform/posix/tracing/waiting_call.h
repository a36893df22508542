#pragma once

#include <linux/seccomp.h>

#include <functional>
#include <optional>
#include <string>

#include "platform/tracing.h"

namespace muster::platform {

/// Reads the arguments of a system call out of the process that waits in it, and reports what they name.
class WaitingCall {
 public:
  /// In place of the index of the argument that holds a folder's handle, for a call that has none.
  static constexpr int from_current_folder = -1;

  WaitingCall(const seccomp_notif& notification, const std::function<void(const Access&)>& see)
      : notification_(notification), see_(see) {}

  std::uint64_t argument(int index) const { return notification_.data.args[index]; }
  std::string program() const { return link_in_proc("exe"); }

  /// False for an address that the call itself will refuse.
  bool read(std::uint64_t address, void* into, std::size_t size) const;
  std::optional<std::string> text(int index) const;

  void report(Access access) const;

  /// Reports the path in the argument `path`. An empty one stands for a file that was reported when it was opened.
  void report_path(int folder, int path, Access access) const;
  void report_handle(int index, Act act) const;

  /// Reports a connection to the socket address at `address` from the socket in the first argument.
  void report_peer(std::uint64_t address, std::size_t size) const;
  void report_binding() const;

 private:
  std::string link_in_proc(const std::string& name) const;
  std::string handle_name(int index) const;
  std::string absolute(int folder, std::string path) const;

  const seccomp_notif& notification_;
  const std::function<void(const Access&)>& see_;
};

}  // namespace muster::platform
