#include "client/desk/unshipped_files.h"

#include <fmt/core.h>

#include <algorithm>

#include "files/path_map.h"
#include "platform/files.h"
#include "runners/left_behind.h"

namespace muster::client {

UnshippedFiles::UnshippedFiles(const Manifest& shipped, Strings folders) : folders_(std::move(folders)) {
  for (const ManifestEntry& entry : shipped.entries) shipped_.push_back(entry.path);
  std::ranges::sort(shipped_);
}

std::string UnshippedFiles::find_in(const std::string& line) const {
  for (const std::string& name : possible_paths_in(line)) {
    for (const std::string& folder : name.empty() ? Strings() : folders_) {
      // An agent without the desk's paths has them below its workspace.
      const std::size_t start = name.find(folder);
      std::error_code no_path;
      const fs::path path =
          fs::canonical(folder / fs::path(start == std::string::npos ? name : name.substr(start)), no_path);
      if (no_path || platform::is_system_path(path) || is_within(folder, path) ||
          contains(path.generic_string() + "/", "/.git/"))
        continue;
      if (!std::ranges::binary_search(shipped_, shipped_name(path.string()))) return path.string();
    }
  }
  return {};
}

void UnshippedFiles::explain(Attempt& attempt) const {
  if (folders_.empty() || !is_failure(attempt.outcome)) return;
  for (const std::string& line : split(attempt.message + "\n" + attempt.output, '\n')) {
    if (contains(line, "not a git repository")) {
      attempt.message +=
          "\nhint: .git is never shipped; hand the test what it asks of git with --env, or run it locally";
      return;
    }
    const std::string file = tells_of_missing_file(line) ? find_in(line) : "";
    if (file.empty()) continue;
    attempt.message +=
        fmt::format("\nhint: {} is on this machine but was not shipped; name it with --files, or in `files`", file);
    return;
  }
}

}  // namespace muster::client
