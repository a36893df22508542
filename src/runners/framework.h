#pragma once

// The client's side of a test framework, and the list of them all.

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <cstdint>
#include <optional>
#include "files/shipping/shipment.h"
#include "model/plan/attributes.h"
#include "runners/runner.h"

namespace muster {

struct TargetOptions {
  bool build = true;                             ///< False under `--no-build`.
  fs::path settings;                             ///< From `--settings`.
  std::function<void(const std::string&)> tell;  ///< Shows the user a line of progress.
  fs::path project;                              ///< A suite's directory, unless the user chose another.
  std::vector<Build>* builds = nullptr;          ///< Where a framework notes each build that it runs.
};

/// How sure a framework is that a folder which it recognises is its project. The surest claims to a folder win.
struct FolderClaim {
  enum class Strength : std::uint8_t {
    loose_files,  ///< The folder is searched for test programs as well.
    unconfirmed,  ///< A project that may have no tests.
    project,
  };

  Strength strength = Strength::project;
  std::string if_beaten;  ///< Tells the user what would be left out. Empty if nothing would.
};

/// A [[suite]] that `muster init` writes.
struct SuiteDraft {
  std::string title;
  std::string toml;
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

  /// Whether its targets are managed assemblies, which a coverage tool must instrument before they run.
  bool targets_are_assemblies = false;

  /// Whether it knows all the tests of a folder, so that no other framework is asked.
  bool (*owns_folder)(const fs::path& folder) = nullptr;

  /// Null for one that recognises only its own projects.
  FolderClaim (*folder_claim)(const fs::path& folder) = nullptr;

  /// For `muster init`: what a plan should name for a target that it recognises, if not the target itself. It may add
  /// to the `advice` for the user.
  fs::path (*target_for_plan)(const fs::path& target, Strings& advice) = nullptr;

  /// For `muster init`: the suite for a project that it can run only when a plan says how.
  std::optional<SuiteDraft> (*draft_suite)(const fs::path& folder, Strings& advice) = nullptr;

  /// Whether to try it on a target that the user has named and no framework recognises.
  bool (*adopts)(const fs::path& target) = nullptr;

  /// Narrows a suite to what follows its file in a target such as "test_cart.py::test_adds".
  void (*select_within)(Suite& suite, const std::string& part) = nullptr;

  /// Adds the target of `other`, which may differ in its options too, to `suite`, if one session can run both.
  bool (*join)(Suite& suite, const Suite& other) = nullptr;

  /// These are copied to each of its suites.
  bool keeps_order = false;
  bool needs_selection = false;

  /// Adds what the machine offers this framework, beyond the versions of well-known programs.
  void (*probe)(Launcher& launcher, const StringMap& environment, Attributes& attributes) = nullptr;
};

/// In the order in which they are offered a target.
const std::vector<Framework>& frameworks();

/// Throws InputError for an unknown name.
const Framework& framework_named(const std::string& name);

}  // namespace muster
