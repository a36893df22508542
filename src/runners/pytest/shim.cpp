#include "runners/pytest/shim.h"

#include <array>
#include <string>
#include <string_view>

#include "base/crypto.h"
#include "platform/files.h"

namespace muster::pytest {
namespace {

struct ShimFile {
  std::string_view name;
  std::string_view text;
};

constexpr auto shim_files = std::to_array<ShimFile>({
#include "runners/pytest/shim.inc"
});

}  // namespace

fs::path install_shim(const fs::path& cache) {
  Sha256 version;
  for (const ShimFile& file : shim_files) version.add(file.text);
  fs::path folder = cache / ("pytest-shim-" + version.finish().substr(0, 16));
  for (const ShimFile& file : shim_files) {
    const fs::path path = folder / file.name;
    if (fs::exists(path) && read_file(path) == file.text) continue;
    platform::create_private_folder(path.parent_path());
    // In one step, since another run may be importing it.
    platform::write_private_file(path, file.text);
  }
  return folder;
}

}  // namespace muster::pytest
