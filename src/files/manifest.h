#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "files/shipping/shipment.h"
#include "protocol/content.h"

namespace muster {

/// Reads no more than `size` bytes, however the file grows meanwhile.
void read_in_pieces(const fs::path& path, std::uint64_t size, const std::function<void(std::string_view)>& take);

std::string hash_file(const fs::path& path);

/// The entry of a file as it was when `stamp` was taken. Nothing if it has been deleted since.
std::optional<ManifestEntry> describe_file(const fs::path& path, std::string name, const platform::FileStamp& stamp);

/// Describes a shipment. Hashes are remembered in `index_file`, so only changed files are read.
/// The file's folder is for indexes alone, and old ones are removed from it.
Manifest make_manifest(const Shipment& shipment, const fs::path& index_file);

/// Throws InputError if laying `manifest` out could write outside its folder.
void validate(const Manifest& manifest);

}  // namespace muster
