#include "platform/desktop_browser.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <vector>

#include "platform/system.h"

namespace muster::platform {

void open_in_browser(const std::string& url) {
  if (!variable("DISPLAY") && !variable("WAYLAND_DISPLAY") && !variable("BROWSER")) return;
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, STDERR_FILENO + 1);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t none;
  sigemptyset(&none);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK);

  std::array<std::string, 5> words{"env", "-u", "MUSTER_TOKEN", "xdg-open", url};
  std::vector<char*> arguments(words.size() + 1);
  for (std::size_t index = 0; index < words.size(); ++index) arguments[index] = words.at(index).data();
  // If this fails, the link that was printed still works.
  posix_spawnp(nullptr, "env", &files, &attributes, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
}

}  // namespace muster::platform
