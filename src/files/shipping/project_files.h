#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/file.h"
#include "platform/files.h"

namespace muster {

using PathTest = std::function<bool(const fs::path&)>;
using StampsByPath = std::map<std::string, platform::FileStamp>;

/// The files, links and folders below the real folder `top` that git tracks or would offer to add, whether or not it
/// is a repository, with those of its submodules. `top` itself is wanted even if it is ignored. Folders and links for
/// which `is_unwanted` holds are left out.
StampsByPath project_files(const fs::path& top, const PathTest& is_unwanted);

}  // namespace muster
