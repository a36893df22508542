#include "platform/home.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "platform/system.h"

namespace muster::platform {

std::vector<fs::path> home_folders() {
  std::vector<fs::path> folders;
  if (const std::optional<std::string> home = variable("HOME")) folders.emplace_back(*home);
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> storage{};
  getpwuid_r(geteuid(), &entry, storage.data(), storage.size(), &found);
  if (found != nullptr) folders.emplace_back(found->pw_dir);
  return folders;
}

}  // namespace muster::platform
