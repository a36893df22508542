#include "platform/posix/detached.h"

#include <fcntl.h>
#include <spawn.h>
#include <unistd.h>

#include <csignal>

namespace muster::platform {

int start_detached(const std::string& program, Strings arguments, char* const* variables,
                   const std::vector<int>& handles, pid_t& id) {
  posix_spawn_file_actions_t files;
  posix_spawn_file_actions_init(&files);
  int next = STDERR_FILENO + 1;
  for (const int handle : handles) posix_spawn_file_actions_adddup2(&files, handle, next++);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&files, standard, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_addclosefrom_np(&files, next);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);

  std::vector<char*> pointers(arguments.size() + 1);
  for (std::size_t index = 0; index < arguments.size(); ++index) pointers[index] = arguments[index].data();
  const int error = posix_spawnp(&id, program.c_str(), &files, &attributes, pointers.data(), variables);
  posix_spawn_file_actions_destroy(&files);
  posix_spawnattr_destroy(&attributes);
  return error;
}

}  // namespace muster::platform
