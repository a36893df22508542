// A library of its own, preloaded into a test program to make a fork server of it. It uses only the C library.

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>

#include "platform/posix/forking/server.h"
#include "platform/posix/forking/trial.h"

namespace muster::platform {
namespace {

using Main = int (*)(int, char**, char**);
using StartMain = int (*)(Main, int, char**, void (*)(), void (*)(), void (*)(), void*);

Main programs_main = nullptr;
StartMain libc_start_main = nullptr;

/// A sanitizer, or an allocator such as jemalloc, has a start-up of its own that the trial would not see.
bool has_libc_allocator() {
  Dl_info allocator{};
  Dl_info libc{};
  return dladdr(reinterpret_cast<void*>(&malloc), &allocator) != 0 &&
         dladdr(reinterpret_cast<void*>(libc_start_main), &libc) != 0 && allocator.dli_fbase == libc.dli_fbase;
}

void hide_preloading(char** variables) {
  constexpr char name[] = "LD_PRELOAD=";
  char** kept = variables;
  for (; *variables != nullptr; ++variables) {
    if (std::strncmp(*variables, name, sizeof name - 1) != 0) *kept++ = *variables;
  }
  *kept = nullptr;
}

/// The library is linked with `-z initfirst`, so this runs before any other start-up, even the C library's.
[[gnu::constructor]] void begin(int count, char** arguments, char** variables) {
  libc_start_main = reinterpret_cast<StartMain>(dlsym(RTLD_NEXT, "__libc_start_main"));
  const bool is_first = environ == nullptr;
  hide_preloading(variables);
  if (!is_first || !has_libc_allocator() || !passes_trial(count, arguments)) syscall(SYS_exit_group, EXIT_FAILURE);
}

int main_of_each_fork(int count, char** arguments, char** variables) {
  end_if_on_trial();
  const int error = errno;
  serve_forks(count, arguments);
  errno = error;
  return programs_main(count, arguments, variables);
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier): it stands in for the C library's.
extern "C" [[gnu::visibility("default")]] int __libc_start_main(Main main, int count, char** arguments, void (*init)(),
                                                                void (*fini)(), void (*loader_fini)(), void* stack) {
  programs_main = main;
  return libc_start_main(main_of_each_fork, count, arguments, init, fini, loader_fini, stack);
}

}  // namespace muster::platform
