#include "formats/visual_studio/files.h"

#include <algorithm>

namespace muster::visual_studio {

Strings file_extensions() { return {".testsettings", ".runsettings", ".playlist", ".orderedtest"}; }

bool has_known_extension(const fs::path& file) {
  return std::ranges::count(file_extensions(), lower(file.extension().string())) > 0;
}

void apply_file(const fs::path& file, PlanFile& plan) {
  const std::string extension = lower(file.extension().string());
  if (extension == ".playlist") {
    apply_playlist(file, plan);
  } else if (extension == ".orderedtest") {
    apply_ordered_test(file, plan);
  } else {
    apply_settings(file, plan);
  }
}

}  // namespace muster::visual_studio
