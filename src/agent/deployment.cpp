#include "agent/deployment.h"

#include <algorithm>

#include "base/error.h"
#include "files/manifest.h"

namespace muster {

Deployment::~Deployment() {
  std::error_code holds_other_files;
  for (auto path = added_.rbegin(); path != added_.rend(); ++path) fs::remove(*path, holds_other_files);
}

void Deployment::add(const fs::path& source, const fs::path& folder, bool is_copy) {
  if (!fs::is_directory(source)) {
    add_file(source, folder / source.filename(), is_copy);
    return;
  }
  // Listed first, since the copies may lie inside the source.
  const std::vector<fs::path> entries(fs::recursive_directory_iterator(source), {});
  for (const fs::path& entry : entries) {
    if (fs::is_regular_file(entry)) add_file(entry, folder / entry.lexically_relative(source), is_copy);
  }
}

void Deployment::add_folder(const fs::path& folder) {
  if (fs::exists(folder)) return;
  add_folder(folder.parent_path());
  fs::create_directory(folder);
  added_.push_back(folder);
}

void Deployment::add_file(const fs::path& source, const fs::path& target, bool is_copy) {
  if (fs::exists(target)) {
    if (hash_file(source) == hash_file(target)) return;
    if (!is_copy && std::ranges::count(added_, target) == 0) {
      throw Error("a deployment item would replace " + target.string(), "remove that file, or choose another folder");
    }
    fs::remove(target);
  }
  add_folder(target.parent_path());
  fs::copy_file(source, target);
  added_.push_back(target);
}

}  // namespace muster
