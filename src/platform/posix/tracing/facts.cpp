// What a tracer's user needs to know of processes, programs and the machine.

#include <elf.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <sstream>

#include "platform/system.h"
#include "platform/tracing.h"

namespace muster::platform {
namespace {

template <class Record>
bool read_record(std::ifstream& file, std::uint64_t offset, Record& record) {
  return file.seekg(static_cast<std::streamoff>(offset)) && file.read(reinterpret_cast<char*>(&record), sizeof record);
}

std::string dynamic_linker_in(std::ifstream& file) {
  Elf64_Ehdr header{};
  if (!read_record(file, 0, header) || std::memcmp(header.e_ident, ELFMAG, SELFMAG) != 0) return {};
  std::string linker;
  Elf64_Phdr segment{};
  for (std::uint64_t index = 0; index < header.e_phnum && linker.empty(); ++index) {
    if (!read_record(file, header.e_phoff + (index * header.e_phentsize), segment)) break;
    if (segment.p_type == PT_INTERP)
      std::getline(file.seekg(static_cast<std::streamoff>(segment.p_offset)), linker, '\0');
  }
  return linker;
}

std::string processor_features() {
  std::ifstream file("/proc/cpuinfo");
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with("flags") || line.starts_with("Features")) return line;
  }
  return {};
}

}  // namespace

std::uint64_t tag_of(int thread) {
  rlimit limit{};
  return prlimit(thread, RLIMIT_LOCKS, nullptr, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY ? limit.rlim_cur : 0;
}

Strings sockets_on_port(int thread, std::uint16_t port) {
  constexpr std::string_view listening = "0A";
  const std::string ending = fmt::format(":{:04X}", port);
  Strings sockets;
  for (const std::string_view table : {"tcp", "tcp6", "udp", "udp6"}) {
    std::ifstream file(fmt::format("/proc/{}/net/{}", thread, table));
    for (std::string line; std::getline(file, line);) {
      if (!contains(line, ending)) continue;
      std::istringstream words(line);
      const Strings columns{std::istream_iterator<std::string>(words), {}};
      if (columns.size() > 9 && columns[1].ends_with(ending) && (table.starts_with("udp") || columns[3] == listening))
        sockets.push_back(fmt::format("socket:[{}]", columns[9]));
    }
  }
  return sockets;
}

bool gains_privileges(const fs::path& program) {
  struct stat status{};
  if (stat(program.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  return ((status.st_mode & S_ISUID) != 0 && status.st_uid != geteuid()) ||
         ((status.st_mode & S_ISGID) != 0 && status.st_gid != getegid()) ||
         (geteuid() != 0 && getxattr(program.c_str(), "security.capability", nullptr, 0) > 0);
}

std::string interpreter_of(const fs::path& program) {
  std::ifstream file(program, std::ios::binary);
  if (std::array<char, 2> start{}; !read_record(file, 0, start) || start != std::array{'#', '!'})
    return dynamic_linker_in(file);
  std::string interpreter;
  file >> interpreter;
  return interpreter;
}

StringMap machine_facts() {
  utsname system{};
  uname(&system);
  return {{"the kernel", fmt::format("{} {}", system.release, system.machine)},
          {"the processor", processor_features()},
          {"the number of processors", std::to_string(usable_cpus())},
          {"the user", fmt::format("{} {}", geteuid(), getegid())}};
}

}  // namespace muster::platform
