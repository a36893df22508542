#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "files/shipping/private_paths.h"
#include "files/shipping/project_files.h"
#include "platform/files.h"

namespace muster {

/// The option of a suite in which its runner gets the paths of `Shipment::take_left_out`, one a line.
inline constexpr const char* left_out_option = "left_out";

/// The files that a remote run needs. All paths are absolute.
class Shipment {
 public:
  /// A link is followed when its target lies in `project`, in another root, or in a repository around one of them.
  explicit Shipment(const fs::path& project);

  /// One file, link or empty folder. Throws InputError if there is none.
  void add(const fs::path& path);

  /// A file or a folder with all that it holds.
  void add_tree(const fs::path& path);

  /// A test file, or a folder of tests less what git ignores in it. A link that cannot be followed is always an error.
  void add_tests(const fs::path& path);

  /// A folder with what git does not ignore in it, less the folders for which `is_unwanted` holds.
  void add_project(const fs::path& folder, const PathTest& is_unwanted);

  /// As `add_project`, for what tests may need and may not. A link that leads out of it stays a link. That is an
  /// error only within one of the `working_folders`, where a test that searches for files would silently find fewer.
  void add_surroundings(const fs::path& folder, const PathTest& is_unwanted, const std::set<fs::path>& working_folders);

  /// Whatever matches a glob pattern. Throws InputError if nothing does.
  void add_matches(const std::string& pattern);

  /// A program, through any links, with the shared libraries that it loads from outside the system's folders.
  void add_program(const fs::path& path);

  /// Whether links take `path` out of every root, and of the repositories around them.
  bool leads_out(const fs::path& path) const;

  /// Has agents rewrite paths below `folder` in arguments and variables. The project's folder is always one.
  void add_root(const fs::path& folder);

  /// Adds the libraries of the programs added since the last call, and returns their folders.
  Strings add_libraries();

  /// Has `take_left_out` tell what stays behind in a folder, apart from what is hidden or `is_unwanted`.
  void watch_for_left_out(const fs::path& folder, PathTest is_unwanted);

  /// The outermost paths that stay behind in the folders watched since the last call, relative to `base`.
  Strings take_left_out(const fs::path& base);

  /// Takes back whatever has been added at or below `path`.
  void leave_out(const fs::path& path);

  /// Call once all is added. Throws InputError for a link whose target the tests would have here but not on an agent.
  void check_links();

  const StampsByPath& entries() const { return entries_; }
  Strings roots() const { return {roots_.begin(), roots_.end()}; }

 private:
  /// Why a path is shipped, which decides how much comes with it if it is a link.
  enum class Reason : std::uint8_t {
    in_project,  ///< The target comes, less what git ignores.
    needed,      ///< The same, but a target that is itself ignored, as build output is, comes whole.
    named,       ///< The target comes whole.
  };

  bool record(const std::string& path, const platform::FileStamp& stamp, Reason reason);
  void record_tree(const std::string& path, const platform::FileStamp& stamp, Reason reason);
  void record_project(const std::string& folder, const PathTest& is_unwanted);
  void follow(const std::string& link, Reason reason);
  std::string resolve_parents(const fs::path& path);
  fs::path add_through_links(fs::path path);

  NeverShipped never_shipped_;
  StampsByPath entries_;
  std::set<fs::path> bounds_;                     ///< The real folders within which links are followed.
  std::set<std::string> projects_;                ///< The real folders that git was asked about.
  std::map<std::string, Reason> links_outwards_;  ///< Those that were not followed.
  std::set<std::string> roots_;
  std::set<std::pair<std::string, Reason>> walked_;
  std::map<std::string, std::string> real_folders_;
  std::vector<fs::path> programs_;
  std::map<fs::path, PathTest> watched_;
};

}  // namespace muster
