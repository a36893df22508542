#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "platform/files.h"

namespace muster {

/// The files that a remote run needs. All paths are absolute.
class Shipment {
 public:
  /// A link is followed when its target lies in `project`.
  explicit Shipment(const fs::path& project);

  /// One file, link or empty folder. Throws InputError if there is none.
  void add(const fs::path& path);

  /// A file or a folder with all that it holds.
  void add_tree(const fs::path& path);

  /// Whatever matches a glob pattern. Throws InputError if nothing does.
  void add_matches(const std::string& pattern);

  /// A program, through any links, with the shared libraries that it loads from outside the system's folders.
  void add_program(const fs::path& path);

  /// Has agents rewrite paths below `folder` in arguments and variables. The project's folder is always one.
  void add_root(const fs::path& folder);

  /// Adds the libraries of the programs added since the last call, and returns their folders.
  Strings add_libraries();

  const std::map<std::string, platform::FileStamp>& entries() const { return entries_; }
  Strings roots() const { return {roots_.begin(), roots_.end()}; }

 private:
  void record(const std::string& path, const platform::FileStamp& stamp);
  void record_tree(const std::string& path, const platform::FileStamp& stamp);
  std::string resolve_parents(const fs::path& path);
  fs::path add_through_links(fs::path path);

  fs::path project_;
  std::map<std::string, platform::FileStamp> entries_;
  std::set<std::string> roots_;
  std::set<std::string> walked_;
  std::map<std::string, std::string> real_folders_;
  std::vector<fs::path> programs_;
};

}  // namespace muster
