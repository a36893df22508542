#include "platform/posix/tracing/filter.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstddef>

#include "platform/posix/handle_passing.h"
#include "platform/posix/tracing/calls.h"

namespace muster::platform {
namespace {

#if defined(__x86_64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_X86_64;
#elif defined(__aarch64__)
constexpr std::uint32_t own_architecture = AUDIT_ARCH_AARCH64;
#else
constexpr std::uint32_t own_architecture = 0;  // Every call then counts as one that cannot be watched.
#endif
constexpr std::uint32_t first_x32_call = 0x40000000;

// Nobody can answer the call that hands the filter over, so it is let through by these flags, which mean nothing to a
// Unix socket.
constexpr int handing_over = MSG_NOSIGNAL | MSG_CONFIRM | MSG_DONTROUTE;

// Once the tracer has a call, only a fatal signal ends the wait. Linux has this from 5.19.
constexpr unsigned long wait_killably = 1UL << 5;

class FilterProgram {
 public:
  FilterProgram() {
    load(offsetof(seccomp_data, arch));
    add(BPF_JMP | BPF_JEQ | BPF_K, own_architecture, 1, 0);
    answer(SECCOMP_RET_USER_NOTIF);
    load(offsetof(seccomp_data, nr));
    add(BPF_JMP | BPF_JGE | BPF_K, first_x32_call, 0, 1);
    answer(SECCOMP_RET_USER_NOTIF);
    for (const WatchedCall& call : watched_calls()) {
      if (call.number == SYS_sendmsg) {
        watch_unless(call.number, 2, handing_over);
      } else if (call.number == SYS_sendto) {
        watch_unless(call.number, 5, 0);  // Without an address, it goes where `connect` said.
      } else {
        add(BPF_JMP | BPF_JEQ | BPF_K, call.number, 0, 1);
        answer(SECCOMP_RET_USER_NOTIF);
      }
    }
    answer(SECCOMP_RET_ALLOW);
  }

  int install(unsigned long flags) {
    sock_fprog program{size_, steps_.data()};
    return static_cast<int>(
        syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER | flags, &program));
  }

 private:
  void add(std::uint16_t code, std::uint32_t operand, std::uint8_t if_true = 0, std::uint8_t if_false = 0) {
    steps_.at(size_++) = {code, if_true, if_false, operand};
  }
  void load(std::uint32_t offset) { add(BPF_LD | BPF_W | BPF_ABS, offset); }
  void answer(std::uint32_t verdict) { add(BPF_RET | BPF_K, verdict); }

  void watch_unless(int number, std::size_t argument, std::uint32_t value) {
    add(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 4);
    load(offsetof(seccomp_data, args) + (argument * sizeof(std::uint64_t)));
    add(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1);
    answer(SECCOMP_RET_ALLOW);
    answer(SECCOMP_RET_USER_NOTIF);
  }

  std::array<sock_filter, 256> steps_{};
  std::uint16_t size_ = 0;
};

}  // namespace

bool is_native_call(std::uint32_t architecture, int number) {
  return architecture == own_architecture && static_cast<std::uint32_t>(number) < first_x32_call;
}

int install_filter() {
  FilterProgram program;
  const auto install = [&] {
    const int listener = program.install(wait_killably | SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    return listener < 0 && errno == EINVAL ? program.install(SECCOMP_FILTER_FLAG_SPEC_ALLOW) : listener;
  };
  const int listener = install();
  if (listener >= 0 || errno != EACCES) return listener;
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 ? install() : -1;
}

bool submit_to_tracer(int tracer) {
  const int listener = install_filter();
  return listener >= 0 && send_with_handles(tracer, '\0', listener, no_handle, handing_over);
}

}  // namespace muster::platform
