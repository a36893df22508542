#include "files/folder_identity.h"

#include <fmt/core.h>

#include "base/crypto.h"
#include "platform/files.h"
#include "platform/system.h"

namespace muster {

std::string identity_of_folder(const fs::path& folder) {
  std::error_code absent;
  const std::optional<platform::FileStamp> stamp = platform::stamp_of(fs::canonical(folder, absent).string());
  return stamp ? sha256(fmt::format("{} {}", platform::host_name(), stamp->inode)).substr(0, 16) : "";
}

}  // namespace muster
