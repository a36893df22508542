#pragma once

// What `npm test` would do in a folder.

#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "runners/javascript/tool.h"

namespace muster::javascript {

/// What Muster reads of a package.json.
struct PackageFile {
  /// Empty if the folder has none. Throws InputError if it is not valid.
  explicit PackageFile(const fs::path& folder);

  std::string version;
  StringMap scripts;
  Strings dependencies;
  Strings keys;
  Strings entry_points;  ///< The files that it offers to other packages, or as commands.
};

/// A command such as "cross-env TZ=UTC node --expose-gc node_modules/.bin/jest --ci".
struct Invocation {
  std::string_view runner;
  StringMap variables;
  Strings node_options;
  Strings arguments;
};

/// The commands of a script, less linters and those that only run projects which Muster finds by itself.
struct TestScript {
  explicit TestScript(const PackageFile& package, const std::string& name = "test");

  Strings preparations;  ///< Lines of shell that come before the first invocation, such as a build.
  std::vector<Invocation> invocations;
  Strings others;              ///< Lines of shell that may run tests in some other way.
  bool runs_packages = false;  ///< Those of a workspace, or of subfolders.
};

}  // namespace muster::javascript
