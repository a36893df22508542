#pragma once

#include <string>

#include "files/shipment.h"
#include "protocol/content.h"

namespace muster {

std::string hash_file(const fs::path& path);

/// Describes a shipment. Hashes are remembered in `index_file`, so only changed files are read.
/// The file's folder is for indexes alone, and old ones are removed from it.
Manifest make_manifest(const Shipment& shipment, const fs::path& index_file);

/// Throws InputError if laying `manifest` out could write outside its folder.
void validate(const Manifest& manifest);

}  // namespace muster
