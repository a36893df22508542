#include "runners/ctest/project/in_source_build.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.h"
#include "files/glob.h"
#include "platform/files.h"

namespace muster::ctest {
namespace {

constexpr std::array files_of_rules{"CMakeLists.txt", "*.cmake", "*.ninja", "Makefile", "build.make", "*.vcxproj"};
constexpr std::array cmakes_own_files{"CMakeFiles", "CMakeCache.txt", "DartConfiguration.tcl", ".ninja_*"};

bool has_name_among(const auto& patterns, const fs::path& path) {
  const std::string name = path.filename().string();
  return std::ranges::any_of(patterns, [&](const char* pattern) { return name_matches(pattern, name); });
}

std::set<std::string> parts_of_paths_in(std::string_view text) {
  constexpr std::string_view separators = " \t\r\n/\\\"'()[]{}<>:;=,|$";
  std::set<std::string> parts;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    parts.emplace(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return parts;
}

}  // namespace

std::vector<fs::path> unshipped_build_output(const fs::path& top, const StampsByPath& shipped) {
  std::set<std::string> named;
  std::vector<fs::path> unshipped;
  for (std::vector folders{top}; !folders.empty();) {
    const fs::path folder = std::move(folders.back());
    folders.pop_back();
    const bool is_shipped = shipped.contains(folder.string());
    platform::list_folder(folder.string(), [&](std::string_view name, const platform::FileStamp& stamp) {
      const fs::path path = folder / name;
      const bool is_left = !shipped.contains(path.string());
      if (is_shipped && is_left) unshipped.push_back(path);
      if (stamp.kind == platform::FileKind::folder) {
        if (!is_shipped || !is_left || name == "CMakeFiles") folders.push_back(path);
      } else if (stamp.kind == platform::FileKind::file && has_name_among(files_of_rules, path)) {
        named.merge(parts_of_paths_in(read_file(path)));
      }
    });
  }
  std::erase_if(unshipped, [&](const fs::path& path) {
    return !has_name_among(cmakes_own_files, path) && !has_name_among(files_of_rules, path) &&
           !std::ranges::includes(named, parts_of_paths_in(path.filename().string()));
  });
  return unshipped;
}

}  // namespace muster::ctest
