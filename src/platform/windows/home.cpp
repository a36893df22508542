#include "platform/home.h"

#include "platform/system.h"

namespace muster::platform {

std::vector<fs::path> home_folders() {
  std::vector<fs::path> folders;
  for (const char* name : {"USERPROFILE", "HOME"}) {
    if (const std::optional<std::string> home = variable(name)) folders.emplace_back(*home);
  }
  return folders;
}

}  // namespace muster::platform
