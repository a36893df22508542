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

constexpr std::array shim_files{
    ShimFile{
        "__main__.py",
#include "runners/pytest/shim/__main__.py.inc"
    },
    ShimFile{
        "muster_pytest/__init__.py",
#include "runners/pytest/shim/muster_pytest/__init__.py.inc"
    },
    ShimFile{
        "muster_pytest/channel.py",
#include "runners/pytest/shim/muster_pytest/channel.py.inc"
    },
    ShimFile{
        "muster_pytest/coverage_role.py",
#include "runners/pytest/shim/muster_pytest/coverage_role.py.inc"
    },
    ShimFile{
        "muster_pytest/keeper.py",
#include "runners/pytest/shim/muster_pytest/keeper.py.inc"
    },
    ShimFile{
        "muster_pytest/launch.py",
#include "runners/pytest/shim/muster_pytest/launch.py.inc"
    },
    ShimFile{
        "muster_pytest/lead.py",
#include "runners/pytest/shim/muster_pytest/lead.py.inc"
    },
    ShimFile{
        "muster_pytest/listing.py",
#include "runners/pytest/shim/muster_pytest/listing.py.inc"
    },
    ShimFile{
        "muster_pytest/options.py",
#include "runners/pytest/shim/muster_pytest/options.py.inc"
    },
    ShimFile{
        "muster_pytest/output.py",
#include "runners/pytest/shim/muster_pytest/output.py.inc"
    },
    ShimFile{
        "muster_pytest/rewrite_cache.py",
#include "runners/pytest/shim/muster_pytest/rewrite_cache.py.inc"
    },
    ShimFile{
        "muster_pytest/session.py",
#include "runners/pytest/shim/muster_pytest/session.py.inc"
    },
    ShimFile{
        "muster_pytest/sharing.py",
#include "runners/pytest/shim/muster_pytest/sharing.py.inc"
    },
    ShimFile{
        "muster_pytest/shortcuts.py",
#include "runners/pytest/shim/muster_pytest/shortcuts.py.inc"
    },
    ShimFile{
        "muster_pytest/worker.py",
#include "runners/pytest/shim/muster_pytest/worker.py.inc"
    },
    ShimFile{
        "muster_pytest/xdist_role.py",
#include "runners/pytest/shim/muster_pytest/xdist_role.py.inc"
    },
};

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
