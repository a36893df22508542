#pragma once

#include <optional>

#include "base/file.h"
#include "base/text.h"
#include "platform/files.h"

namespace muster {

/// The top of the nearest repository, worktree or submodule that holds `folder`.
std::optional<fs::path> repository_of(fs::path folder);

bool is_git_installed();

/// Whether a repository holds the real path `path`, ignores it, and tracks nothing of it.
bool is_ignored_by_git(const fs::path& path);

/// Git's view of one real folder. Names are relative to it, and use `/`. Any failure of git throws InputError.
class Git {
 public:
  /// Without a `repository` the folder is taken for the top of an empty one, so its .gitignore files still count.
  Git(fs::path folder, const std::optional<fs::path>& repository);

  /// What git tracks at or below `name`.
  Strings tracked(const std::string& name) const;

  /// What git tracks or would offer to add. A submodule or an inner repository is one name.
  Strings tracked_or_new() const;

  /// Those of `names` that an ignore rule matches, tracked or not.
  Strings matched_by_ignore_rules(const Strings& names) const;

  struct Head {
    std::string commit;     ///< Empty before the first.
    std::string branch;     ///< Empty when it is detached.
    bool is_dirty = false;  ///< Tracked files differ from the commit.
  };

  Head head() const;

 private:
  Strings ask(Strings arguments, const std::string& input = {}) const;

  fs::path folder_;
  StringMap environment_;
  platform::TemporaryFolder scratch_;
};

}  // namespace muster
