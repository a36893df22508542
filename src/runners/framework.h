#pragma once

// The client's side of a test framework, and the list of them all.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "files/shipping/shipment.h"
#include "runners/runner.h"

namespace muster {

struct TargetOptions {
  bool build = true;                             ///< False under `--no-build`.
  fs::path settings;                             ///< From `--settings`.
  std::function<void(const std::string&)> tell;  ///< Shows the user a line of progress.
  fs::path project;                              ///< A suite's directory, unless the user chose another.
};

struct Framework {
  std::string name;  ///< The value of a suite's `runner`.

  /// The keys that a [[suite]] of this runner may add. They arrive in Suite::options, lists as one item a line.
  Strings options;

  /// Whether a file or folder is this framework's. Null for one that is only chosen by name.
  bool (*recognises)(const fs::path& target) = nullptr;

  /// Builds what needs building, and returns the suites that `suite` stands for, each a changed copy of it.
  /// One left without a name is named after its target. Null when a target is always one suite.
  std::vector<Suite> (*expand)(const Suite& suite, const TargetOptions& options) = nullptr;

  /// Adds what an agent needs, beyond the suite's `files`.
  void (*ship)(const Suite& suite, Shipment& shipment) = nullptr;

  std::unique_ptr<Runner> (*make_runner)(SuiteContext context) = nullptr;
};

/// In the order in which they are offered a target.
const std::vector<Framework>& frameworks();

/// Throws InputError for an unknown name.
const Framework& framework_named(const std::string& name);

}  // namespace muster
