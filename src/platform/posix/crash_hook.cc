// A library of its own, preloaded into tests. It holds a dying process still while a debugger looks at it, which needs
// no core file and so no particular setting of the machine.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <initializer_list>

namespace {

const char* shell_line = nullptr;
pid_t own_id = 0;
char stack_for_overflow[64 * 1024];

void on_fault(int number) {
  // A fork that has not started another program is usually a death test, which is meant to die.
  if (getpid() == own_id) {
    prctl(PR_SET_PTRACER, own_id);  // Lets its descendants attach, where the system asks for that.
    const pid_t shell = _Fork();
    if (shell == 0) {
      execl("/bin/sh", "sh", "-c", shell_line, nullptr);
      _exit(127);
    }
    while (shell > 0 && waitpid(shell, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
  signal(number, SIG_DFL);
  raise(number);
}

[[gnu::constructor]] void install() {
  shell_line = getenv("MUSTER_ON_CRASH");
  if (shell_line == nullptr) return;
  own_id = getpid();
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && (stack.ss_flags & SS_DISABLE) != 0) {
    stack = {.ss_sp = stack_for_overflow, .ss_size = sizeof stack_for_overflow};
    sigaltstack(&stack, nullptr);
  }
  for (const int number : {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT}) {
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) != 0 || action.sa_handler != SIG_DFL) continue;
    action.sa_handler = on_fault;
    action.sa_flags = SA_ONSTACK;
    sigaction(number, &action, nullptr);
  }
}

}  // namespace
