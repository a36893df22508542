#pragma once

#include <string>
#include <string_view>

#include "base/file.h"
#include "base/text.h"
#include "runners/launcher.h"

namespace muster::reuse {

struct Folders {
  fs::path project;  ///< As this agent has it.
  std::string project_on_client;
  fs::path cache;
  std::vector<fs::path> own;  ///< Those through which Muster talks to tests, and a framework's results.
};

/// Says which paths can be inputs, and names them so that another checkout or agent finds its own. A path is real, and
/// as tests see it. Any thread may use it.
class Places {
 public:
  Places(const Folders& folders, const Launcher& launcher, const StringMap& environment);

  const std::string& project() const { return project_; }
  bool is_in_project(std::string_view path) const;
  bool is_temporary_folder(std::string_view path) const { return path == temporary_ && path != project_; }
  bool is_above_project(std::string_view path) const;

  /// Whether it is a folder that only leads to the project or to Muster's own.
  bool is_on_the_way(std::string_view path) const;

  /// Where Muster itself finds a path.
  std::string outside(const std::string& path) const { return launcher_.path_outside(path).string(); }

  /// Whether it is the top of something that is never an input, such as a framework's cache.
  bool is_exempt(std::string_view path) const;

  /// "./src/cart.py", "<temporary>/x", or the path itself.
  std::string name_of(const std::string& path) const;
  std::string path_named(const std::string& name) const;

  /// A test may have found a neighbour of the project by its absolute path or from the project, and nothing shows
  /// which. This is the second name that it then has, as in "./../data". Empty for any other path.
  std::string name_from_project(const std::string& path) const;

  /// A value with the project's folder put in a way that every checkout shares.
  std::string without_project(std::string text) const;

 private:
  const Launcher& launcher_;
  std::string project_;
  Strings spellings_of_project_;  ///< The longest first.
  std::string temporary_;
  std::string cache_;
  Strings own_;
  Strings tool_folders_;
};

/// As `is_within`, for real paths.
bool lies_in(std::string_view path, std::string_view folder);

std::string_view last_name(std::string_view path);
std::string parent_of(std::string_view path);

/// An input's name as a person would write it.
std::string shown(const std::string& name);

}  // namespace muster::reuse
