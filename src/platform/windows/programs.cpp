#include "platform/files.h"
#include "platform/windows/launch.h"
#include "platform/windows/native.h"

namespace muster::platform {

bool is_executable(const fs::path& path) {
  const std::string extension = lower(path.extension().string());
  // Unlike the C runtime, this also sees the aliases through which apps from the Store are started.
  return (extension == ".exe" || extension == ".com" || extension == ".cmd" || extension == ".bat") &&
         (GetFileAttributesW(path.c_str()) & FILE_ATTRIBUTE_DIRECTORY) == 0;
}

bool is_native_program(const fs::path& path) {
  return lower(path.extension().string()) == ".exe" && is_executable(path);
}

bool file_holds(const fs::path& path, std::string_view text) {
  constexpr std::size_t step = std::size_t{4} << 20U;
  for (std::uint64_t offset = 0;; offset += step) {
    const std::string part = read_file_part(path, offset, step + text.size());
    if (contains(part, text)) return true;
    if (part.size() <= step) return false;
  }
}

std::optional<fs::path> find_program(const std::string& name, const StringMap& environment) {
  const auto path = environment.find("PATH");
  for (std::string& folder : split(path != environment.end() ? path->second : "", ';')) {
    std::erase(folder, '"');
    if (folder.empty()) continue;
    if (const std::optional<fs::path> found = program_at(fs::path(folder) / name)) return fs::absolute(*found);
  }
  return std::nullopt;
}

bool is_system_path(const fs::path& path) {
  static const fs::path windows = lower(known_folder(CSIDL_WINDOWS).string());
  const fs::path folded = lower(path.string());
  return is_within(folded, windows) && !is_within(folded, windows / "temp") &&
         !is_within(folded, windows / "serviceprofiles");
}

std::vector<fs::path> private_libraries(const std::vector<fs::path>& /*programs*/) { return {}; }

void prefer_library_folders(StringMap& environment, const Strings& folders) {
  if (folders.empty()) return;
  std::string& path = environment["PATH"];
  path = join(folders, ";") + (path.empty() ? "" : ";" + path);
}

}  // namespace muster::platform
