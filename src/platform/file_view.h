#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "base/file.h"
#include "platform/io.h"

namespace muster::platform {

/// A mount namespace: the machine's files, with some files and folders shown at other paths too.
class FileView {
 public:
  struct Graft {
    fs::path source;
    fs::path target;  ///< If it does not exist, its folder must, and must be one that this user cannot write to.
  };

  /// Nothing where the system allows this user no namespace. `scratch` must last as long as the view.
  static std::optional<FileView> make(const std::vector<Graft>& grafts, const fs::path& scratch);

  /// Whether `make` has a chance, so that nothing need be prepared for it otherwise.
  static bool is_possible();

  /// Whether programs such as sudo work in this user's views.
  static bool allows_changing_user();

  /// For `Command::view`.
  NativeHandle handle() const { return handle_.get(); }

 private:
  explicit FileView(Handle handle) : handle_(std::move(handle)) {}

  Handle handle_;
};

/// Whether this user may add to a folder, or dial a socket.
bool can_write_to(const fs::path& path);

}  // namespace muster::platform
