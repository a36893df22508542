#include "platform/posix/forking/trial.h"

#include <fcntl.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <bit>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <initializer_list>
#include <iterator>

namespace muster::platform {
namespace {

// Comparing more, or forking it, would cost more than a start does.
constexpr std::size_t most_memory = std::size_t{256} << 20;
constexpr std::size_t longest_memory_map = std::size_t{256} << 10;
constexpr std::size_t kernel_random_bytes = 16;

// The only descriptors that a copy may use.
constexpr int own_map = 100;
constexpr int verdicts = 101;

bool is_copy = false;
pid_t* own_id = nullptr;  ///< Where the C library notes the thread's id.

struct Mapping {
  std::uintptr_t start;
  std::size_t size;
  bool is_writable;
  const char* line;

  void* address() const { return std::bit_cast<void*>(start); }
};

/// False as soon as `visit` says so.
template <class Visit>
bool all_mappings(Visit visit) {
  char text[longest_memory_map];
  std::size_t size = 0;
  for (ssize_t got = 1; got > 0; size += got) {
    got = pread(own_map, text + size, sizeof text - 1 - size, static_cast<off_t>(size));
    if (got < 0 || size + got == sizeof text - 1) return false;
  }
  text[size] = '\0';
  char* rest = text;
  while (char* line = strsep(&rest, "\n")) {
    if (*line == '\0') break;
    char* field = nullptr;
    const std::uintptr_t start = std::strtoull(line, &field, 16);
    const std::uintptr_t end = std::strtoull(field + 1, &field, 16);
    if (!visit(Mapping{start, end - start, field[2] == 'w', line})) return false;
  }
  return true;
}

/// The C library reads the clock through this code, with no system call.
bool remove_clock() {
  return all_mappings([](const Mapping& mapping) {
    return std::strstr(mapping.line, "[vdso]") == nullptr || munmap(mapping.address(), mapping.size) == 0;
  });
}

constexpr sock_filter load_word(std::size_t offset) {
  return BPF_STMT(BPF_LD | BPF_W | BPF_ABS, static_cast<std::uint32_t>(offset));
}

bool forbid_other_calls() {
  sock_filter steps[128];
  unsigned short size = 0;
  const auto allow_if = [&](std::uint32_t call, std::size_t argument, std::uint32_t mask, std::uint32_t value) {
    for (const sock_filter step :
         {load_word(offsetof(seccomp_data, nr)), sock_filter BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 4),
          load_word(offsetof(seccomp_data, args) + (argument * sizeof(std::uint64_t))),
          sock_filter BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
          sock_filter BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, value, 0, 1),
          sock_filter BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)})
      steps[size++] = step;
  };
  for (const int call : {SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_getcwd, SYS_uname, SYS_getuid, SYS_geteuid,
                         SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_sigaltstack, SYS_exit_group})
    allow_if(call, 0, 0, 0);
  allow_if(SYS_mmap, 3, MAP_TYPE | MAP_ANONYMOUS, MAP_PRIVATE | MAP_ANONYMOUS);
  allow_if(SYS_futex, 1, ~0U, FUTEX_WAKE_PRIVATE);
  allow_if(SYS_pread64, 0, ~0U, own_map);
  allow_if(SYS_write, 0, ~0U, verdicts);
  steps[size++] = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_TRAP);
  const sock_fprog program{size, std::data(steps)};
  return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 && prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0;
}

[[gnu::noinline]] bool confine(int verdict_pipe, int core) {
  // The kernel writes into each process's memory which core it is on.
  cpu_set_t cores{};
  CPU_SET(core, &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  if (dup2(verdict_pipe, verdicts) < 0 || dup2(open("/proc/self/maps", O_RDONLY), own_map) < 0) return false;
  const rlimit memory{most_memory, most_memory};
  setrlimit(RLIMIT_DATA, &memory);
  // A copy that fails leaves neither a core file nor a line in the kernel's log.
  prctl(PR_SET_DUMPABLE, 0);
  for (const int number : {SIGSYS, SIGSEGV}) signal(number, [](int /*number*/) { _exit(EXIT_FAILURE); });
  return remove_clock() && forbid_other_calls();
}

/// Objects that start-up makes may take their padding from there.
[[gnu::noinline]] void wipe_used_stack() {
  char used[2 * longest_memory_map];
  explicit_bzero(used, sizeof used);
}

/// True in the copies too.
[[gnu::noinline]] bool copies_agree(int count, char** arguments) {
  int ends[2];
  if (prctl(PR_GET_TID_ADDRESS, &own_id) != 0 || pipe(ends) != 0) return false;
  const int core = sched_getcpu();
  for (const std::uintptr_t unreadable : {8U, 16U}) {
    if (_Fork() != 0) continue;
    is_copy = true;
    std::memset(std::bit_cast<void*>(getauxval(AT_RANDOM)), static_cast<int>(unreadable), kernel_random_bytes);
    for (int index = 1; index < count; ++index) arguments[index] = std::bit_cast<char*>(unreadable);
    return confine(ends[1], core);
  }
  close(ends[1]);
  while (wait(nullptr) > 0) {
  }
  std::uint64_t digests[2]{};
  const bool both_arrived = read(ends[0], digests, sizeof digests) == sizeof digests;
  close(ends[0]);
  return both_arrived && digests[0] == digests[1];
}

}  // namespace

bool passes_trial(int count, char** arguments) {
  // The allocator draws a random key when it is first used.
  void* volatile first = std::malloc(1);
  std::free(first);
  if (!copies_agree(count, arguments)) return false;
  if (is_copy) wipe_used_stack();
  return true;
}

void end_if_on_trial() {
  if (!is_copy) return;
  *own_id = 0;
  std::uint64_t digest = 0;
  std::size_t total = 0;
  const bool is_whole = all_mappings([&](const Mapping& mapping) {
    if (!mapping.is_writable || std::strstr(mapping.line, "[stack]") != nullptr) return true;
    total += mapping.size;
    if (total > most_memory) return false;
    const auto* words = static_cast<const std::uint64_t*>(mapping.address());
    constexpr std::uint64_t odd_multiplier = 0x9e3779b97f4a7c15;
    for (std::size_t index = 0; index < mapping.size / sizeof *words; ++index)
      digest = std::rotl((digest ^ words[index]) * odd_multiplier, 29);
    return true;
  });
  _exit(is_whole && write(verdicts, &digest, sizeof digest) > 0 ? EXIT_SUCCESS : EXIT_FAILURE);
}

}  // namespace muster::platform
