#include "agent/run/written_files.h"

#include <algorithm>
#include <array>

#include "files/eviction.h"
#include "files/glob.h"
#include "platform/files.h"

namespace muster {
namespace {

/// docs/remote.md lists these.
bool is_for_people(std::string_view name) {
  constexpr std::array patterns{"__snapshots__", "__image_snapshots__", "*-snapshots",  "*.snap",
                                "*.received.*",  "*.verified.*",        "test-results", "playwright-report",
                                "screenshots",   "__screenshots__"};
  return std::ranges::any_of(patterns, [&](const char* pattern) { return name_matches(pattern, name); });
}

void add_written(const fs::path& folder, bool takes_all, Seconds unix_time, std::vector<fs::path>& found) {
  platform::list_folder(folder.string(), [&](std::string_view name, const platform::FileStamp& stamp) {
    if (stamp.kind == platform::FileKind::file) {
      // A shipped file has the client's time of modification, which tells it from one written in the same tick.
      const bool is_new =
          last_change(stamp) > unix_time || (last_change(stamp) == unix_time && stamp.modified_ns == stamp.changed_ns);
      if (is_new && (takes_all || is_for_people(name))) found.push_back(folder / name);
    } else if (stamp.kind == platform::FileKind::folder && name != "node_modules" && name != "site-packages" &&
               (stamp.mode & 0500U) == 0500U) {
      add_written(folder / name, takes_all || is_for_people(name), unix_time, found);
    }
  });
}

}  // namespace

std::vector<fs::path> files_written_for_people(const fs::path& folder, Seconds unix_time) {
  std::vector<fs::path> found;
  add_written(folder, false, unix_time, found);
  for (fs::path& file : found) file = file.lexically_relative(folder);
  return found;
}

}  // namespace muster
