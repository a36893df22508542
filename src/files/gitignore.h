#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"

namespace muster {

/// The patterns of any number of .gitignore files. Paths are relative to one top folder, and use `/`.
class IgnoreRules {
 public:
  /// `folder` is where the file lies: empty for the top, otherwise ending in `/`. Later files overrule earlier ones.
  void add(std::string_view text, const std::string& folder);

  /// Judges the path itself. Whatever lies in an ignored folder is ignored as well, which the caller sees to.
  bool ignores(std::string_view path, bool is_folder) const;

 private:
  struct Rule {
    std::string folder;
    std::vector<std::string> parts;
    bool negated = false;
    bool folders_only = false;
  };

  std::vector<Rule> rules_;
};

/// The files, links and folders below `top` that git tracks or would offer to add, whether or not it is a repository.
/// `top` itself is wanted even if it is ignored. Folders for which `is_unwanted` holds are left out too.
std::vector<fs::path> files_not_ignored(const fs::path& top, const std::function<bool(const fs::path&)>& is_unwanted);

}  // namespace muster
