#pragma once

// What looking after a data folder and a machine needs of the operating system.

#include <cstdint>
#include <optional>

#include "base/file.h"
#include "platform/io.h"

namespace muster::platform {

/// Shares a file's lock with other readers, waiting out a holder from `try_lock`.
Handle lock_shared(const fs::path& path);

/// Takes away whatever access others have to a file, as after a careless copy.
void make_private(const fs::path& path);

/// Returns once all that was written to the disk that holds `folder` is safe from a power cut.
void flush_disk(const fs::path& folder);

/// Removes this user's TemporaryFolders in `parent` whose process has died.
void remove_abandoned_folders(const fs::path& parent = fs::temp_directory_path());

struct DiskRoom {
  std::uint64_t disk = 0;  ///< The same for all folders of one disk.
  std::uint64_t capacity = 0;
  std::uint64_t free = 0;  ///< For this user. If inodes are scarcer than bytes, it is their free share of `capacity`.
  std::uint64_t bytes_per_file = 0;  ///< In that case, how much of `free` any file takes. Otherwise 0.
};

/// Nothing if the disk that holds `folder` does not say, or is read-only.
std::optional<DiskRoom> room_for(const fs::path& folder);

/// Kills whatever tests and scripts have left running under a supervisor that is gone.
void kill_orphans();

/// Lets this process's supervisors go on if a signal has stopped them.
void thaw_supervisors();

}  // namespace muster::platform
