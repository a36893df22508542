#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <set>

#include "platform/files.h"
#include "platform/posix/errors.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster::platform {
namespace {

/// The loader answers in a tenth of ldd's time, but gives up at a missing library or another architecture.
std::string library_listing(const fs::path& program) {
  if (const std::optional<fs::path> loader = find_program("ld.so", {})) {
    Completed listed = run_to_end({.arguments = {*loader, "--list", program}, .environment = environment()});
    if (listed.status.succeeded()) return std::move(listed.output);
  }
  return run_to_end({.arguments = {"ldd", program}, .environment = environment()}).output;
}

}  // namespace

bool is_executable(const fs::path& path) {
  std::error_code ignored;
  return access(path.c_str(), X_OK) == 0 && fs::is_regular_file(path, ignored);
}

bool is_native_program(const fs::path& path) {
  return is_executable(path) && access(path.c_str(), R_OK) == 0 && read_file_part(path, 0, 4) == "\177ELF";
}

bool file_holds(const fs::path& path, std::string_view text) {
  const Handle file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) fail("read " + path.string());
  const auto size = static_cast<std::size_t>(fs::file_size(path));
  if (size == 0) return false;
  void* bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (bytes == MAP_FAILED) fail("read " + path.string());
  const bool found = memmem(bytes, size, text.data(), text.size()) != nullptr;
  munmap(bytes, size);
  return found;
}

std::optional<fs::path> find_program(const std::string& name, const StringMap& environment) {
  const auto path = environment.find("PATH");
  for (const std::string& folder : split(path != environment.end() ? path->second : "/usr/bin:/bin", ':')) {
    if (!folder.empty() && is_executable(fs::path(folder) / name)) return fs::absolute(fs::path(folder) / name);
  }
  return std::nullopt;
}

bool is_system_path(const fs::path& path) {
  constexpr std::array folders{"/bin",       "/sbin",    "/lib",      "/lib32",     "/lib64",     "/etc",
                               "/usr/bin",   "/usr/lib", "/usr/sbin", "/usr/lib32", "/usr/lib64", "/usr/libexec",
                               "/usr/share", "/dev",     "/proc",     "/sys"};
  return is_within_any(path, folders);
}

std::vector<fs::path> private_libraries(const std::vector<fs::path>& programs) {
  std::string listings;
  for (const fs::path& program : programs) {
    if (is_native_program(program)) listings += library_listing(program);
  }
  std::set<fs::path> libraries;
  for (const std::string& line : split(listings, '\n')) {
    const std::size_t arrow = line.find(" => ");
    const std::size_t start = arrow == std::string::npos ? 1 : arrow + 4;
    const std::size_t address = line.rfind(" (0x");
    if (!line.starts_with('\t') || address == std::string::npos || address <= start) continue;
    const std::string found = line.substr(start, address - start);
    if (!contains(found, "/")) continue;
    const fs::path library = fs::absolute(found);
    if (!is_system_path(fs::weakly_canonical(library))) libraries.insert(library);
  }
  return {libraries.begin(), libraries.end()};
}

void prefer_library_folders(StringMap& environment, const Strings& folders) {
  if (folders.empty()) return;
  std::string& path = environment["LD_LIBRARY_PATH"];
  path = join(folders, ":") + (path.empty() ? "" : ":" + path);
}

}  // namespace muster::platform
