#pragma once

// What looking after a data folder needs of the operating system.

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

}  // namespace muster::platform
