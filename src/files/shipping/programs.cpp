#include "files/shipping/programs.h"

#include <map>
#include <set>

#include "files/shipping/portable_executable.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/system.h"

namespace muster {
namespace {

bool is_file_starting_with(const fs::path& path, std::string_view start) {
  std::error_code unreadable;
  return fs::is_regular_file(path, unreadable) && std::ifstream(path) && read_file_part(path, 0, start.size()) == start;
}

/// Each lower-case name with the first file that has it, in the order in which Windows looks.
std::map<std::string, fs::path> dlls_visible_from(const fs::path& own_folder) {
  Strings folders = split(platform::variable("PATH").value_or(""), *platform::path_list_separator);
  folders.insert(folders.begin(), own_folder.string());
  std::map<std::string, fs::path> dlls;
  for (const std::string& folder : folders) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
      const std::string name = lower(entry.path().filename().string());
      // Names that start so stand for parts of Windows, whatever copies lie about.
      if (name.ends_with(".dll") && !name.starts_with("api-ms-")) dlls.try_emplace(name, fs::absolute(entry.path()));
    }
  }
  return dlls;
}

}  // namespace

bool is_windows_program(const fs::path& path) {
  return lower(path.extension().string()) == ".exe" && is_file_starting_with(path, "MZ");
}

bool is_compiled_program(const fs::path& path) {
  // Windows has no permission that tells a Linux program from a library.
  return platform::is_native_program(path) || is_windows_program(path) ||
         (platform::is_windows && !contains(path.filename().string(), ".so") && is_file_starting_with(path, "\177ELF"));
}

std::vector<fs::path> private_dlls(const std::vector<fs::path>& programs) {
  std::set<fs::path> found;
  std::map<fs::path, std::map<std::string, fs::path>> visible_by_folder;
  for (const fs::path& program : programs) {
    if (!is_windows_program(program)) continue;
    const auto [known, is_new] = visible_by_folder.try_emplace(program.parent_path());
    if (is_new) known->second = dlls_visible_from(program.parent_path());
    for (std::vector pending{program}; !pending.empty();) {
      const std::string bytes = read_file(pending.back());
      pending.pop_back();
      for (const std::string& name : PortableExecutable(bytes).imports()) {
        const auto dll = known->second.find(lower(name));
        if (dll == known->second.end() || (platform::is_windows && platform::is_system_path(dll->second))) continue;
        if (found.insert(dll->second).second) pending.push_back(dll->second);
      }
    }
  }
  return {found.begin(), found.end()};
}

}  // namespace muster
