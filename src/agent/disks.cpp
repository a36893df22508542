#include "agent/disks.h"

namespace muster {
namespace {

constexpr std::uintmax_t least_room_bytes = std::uintmax_t{256} * 1024;

}  // namespace

std::string full_disk(const fs::path& agent_folder) {
  std::error_code unknown;
  for (const fs::path& folder : {agent_folder, fs::temp_directory_path(unknown)}) {
    const fs::space_info space = fs::space(folder, unknown);
    if (!unknown && space.capacity > 0 && space.available < least_room_bytes)
      return "the disk that holds " + folder.string() + " is full";
  }
  return {};
}

}  // namespace muster
