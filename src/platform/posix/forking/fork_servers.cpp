#include "platform/fork_servers.h"

#include <elf.h>
#include <link.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "platform/files.h"
#include "platform/mishaps.h"
#include "platform/posix/forking/channel.h"

// The build puts the library that hook.cc makes into this file.
asm(R"(.pushsection .rodata
muster_fork_hook_begin: .incbin "fork_hook.so"
muster_fork_hook_end:
.popsection)");
extern "C" [[gnu::visibility("hidden")]] const char muster_fork_hook_begin[], muster_fork_hook_end[];

namespace muster::platform {
namespace {

constexpr std::size_t most_servers = 8;

/// Whether glibc's loader starts the program, and heeds LD_PRELOAD as it does so.
bool loads_hook(const fs::path& program) {
  struct stat status{};
  if (stat(program.c_str(), &status) != 0 || (status.st_mode & (S_ISUID | S_ISGID)) != 0 ||
      getxattr(program.c_str(), "security.capability", nullptr, 0) >= 0)
    return false;
  // Linkers put the loader's name in the first page.
  const std::string start = read_file_part(program, 0, 4096);
  const auto agrees_with_hook = [&](std::size_t offset, std::size_t size) {
    return std::memcmp(start.data() + offset, muster_fork_hook_begin + offset, size) == 0;
  };
  return start.size() > sizeof(ElfW(Ehdr)) && agrees_with_hook(0, EI_VERSION) &&
         agrees_with_hook(offsetof(ElfW(Ehdr), e_machine), sizeof(ElfW(Half))) && contains(start, "/ld-linux");
}

bool can_preload_from(const fs::path& folder) {
  struct statvfs status{};
  return folder.string().find_first_of(" :$") == std::string::npos && statvfs(folder.c_str(), &status) == 0 &&
         (status.f_flag & ST_NOEXEC) == 0;
}

/// Idle servers hold processes and descriptors, which tests must not lack.
bool has_room_for_servers() {
  constexpr std::uint64_t plenty = 8192;
  static const bool has_plenty = process_limit() >= plenty && open_file_limit() >= plenty;
  return has_plenty && !mishap_since(Mishap::shortage, 0);
}

bool starts_alike(const Command& one, const Command& other) {
  return one.arguments.front() == other.arguments.front() && one.arguments.size() == other.arguments.size() &&
         one.view == other.view && one.directory == other.directory && one.environment == other.environment;
}

}  // namespace

void ForkServers::offer(Command& command) {
  if (!is_allowed_) return;
  if (!has_room_for_servers()) return starts_.clear();
  std::size_t bytes = 0;
  for (const std::string& argument : command.arguments) bytes += argument.size() + 1;
  if (bytes > longest_fork_request || !command.input.empty() || !command.errors.empty() || !command.output.empty() ||
      command.environment.contains("LD_PRELOAD") || command.environment.contains("LD_AUDIT"))
    return;
  const fs::path program = command.directory / command.arguments.at(0);
  const auto [known, is_new] = can_fork_.try_emplace(program.string(), false);
  try {
    if (is_new) known->second = can_preload_from(hook_.parent_path()) && loads_hook(program);
  } catch (const Error&) {
    return;  // Starting it will say what is wrong.
  }
  if (known->second) command.fork_servers = this;
}

std::shared_ptr<Process> ForkServers::ready_for(const Command& command) {
  const auto found =
      std::ranges::find_if(starts_, [&](const Start& start) { return starts_alike(start.like, command); });
  if (found == starts_.end()) {
    constexpr std::size_t most_remembered = 64;
    if (starts_.size() == most_remembered) starts_.pop_back();
    starts_.push_front({command});
  } else {
    starts_.splice(starts_.begin(), starts_, found);
  }
  Start& start = starts_.front();
  if (start.server && !start.is_ready) {
    std::string greeting;
    start.is_ready = start.server->output().read(greeting) == 1;
    start.is_declined = !start.is_ready && (!greeting.empty() || start.server->status());
  }
  if (start.is_declined || (start.is_ready && start.server->status())) start.stop_server();
  if (start.is_ready) return start.server.use_count() == 1 ? start.server : nullptr;
  if (!start.server && !start.is_declined && ++start.fresh_starts > start.patience) start_server(start);
  return nullptr;
}

void ForkServers::start_server(Start& start) {
  std::size_t servers = 1;
  for (Start& other : starts_) {
    if (other.server && ++servers > most_servers) other.stop_server();
  }
  Command command = start.like;
  // Should the loader leave the hook out after all, no test runs.
  std::fill(command.arguments.begin() + 1, command.arguments.end(), "--help");
  command.environment["LD_PRELOAD"] = hook_.string();
  command.fork_servers = nullptr;
  command.spares_leftovers = false;
  command.has_packet_output = true;
  try {
    if (!has_hook_) write_file(hook_, {muster_fork_hook_begin, muster_fork_hook_end});
    has_hook_ = true;
    start.server = std::make_shared<Process>(command);
  } catch (const Error&) {
    start.is_declined = true;
  }
}

}  // namespace muster::platform
