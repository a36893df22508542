#include "cli/local_upkeep.h"

#include <cmath>

#include "cli/controller_file.h"
#include "controller/controller.h"
#include "files/agent_cache.h"
#include "platform/files.h"
#include "platform/upkeep.h"

namespace muster::cli {
namespace {

constexpr Seconds tidied_every_s = 3600;
constexpr std::uint64_t local_cache_bytes = std::uint64_t{2} << 30;

}  // namespace

Housekeeper::Task local_upkeep(Controller& controller, const fs::path& data_folder) {
  return [&controller, data_folder, retention = read_local_retention(data_folder)](const std::stop_token& stop) {
    platform::remove_abandoned_folders();
    const fs::path marker = data_folder / "tidied";
    const std::optional<platform::FileStamp> tidied = platform::stamp_of(marker.string());
    const bool is_due = !tidied || std::abs(unix_now() - last_change(*tidied)) >= tidied_every_s;
    if (is_due || shortfall_at(data_folder) > 0) AgentCache(data_folder).trim(local_cache_bytes, stop);
    if (!is_due) return;
    controller.tidy(retention, stop);
    if (!stop.stop_requested()) write_file(marker, "");
  };
}

}  // namespace muster::cli
