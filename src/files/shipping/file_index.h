#pragma once

#include <string>
#include <unordered_map>

#include "base/file.h"
#include "platform/files.h"
#include "protocol/content.h"

namespace muster {

using KnownFiles = std::unordered_map<std::string, KnownFile>;

/// An index is only a cache, so a missing or damaged one is empty.
KnownFiles load_index(const fs::path& path);
void save_index(const fs::path& path, const FileIndex& index);

KnownFile remember(ManifestEntry entry, const platform::FileStamp& stamp);
bool is_unchanged(const KnownFile& known, const platform::FileStamp& stamp);

}  // namespace muster
