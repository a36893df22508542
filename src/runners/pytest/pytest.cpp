#include "runners/pytest/pytest.h"

#include <fmt/core.h>

#include <random>
#include "base/error.h"
#include "platform/files.h"
#include "runners/pytest/host.h"
#include "runners/pytest/lead.h"
#include "runners/pytest/project/project.h"
#include "runners/pytest/project/targets.h"

namespace muster {
namespace {

class PytestRunner : public Runner {
 public:
  explicit PytestRunner(SuiteContext context) : lead_(std::move(context)) {}

  Discovery discover(const Slot& slot, Job& job) override { return lead_.discover(slot, job); }
  std::unique_ptr<Host> open_host(const Slot& slot) override { return pytest::make_host(lead_, slot); }
  void close(Job& job) override { lead_.close(job); }
  void combine(const std::vector<fs::path>& partial_results, const Slot& slot, Job& job) override {
    lead_.combine(partial_results, slot, job);
  }

 private:
  pytest::Lead lead_;
};

std::vector<Suite> expand(const Suite& given, const TargetOptions& options) {
  Suite suite = given;
  if (const auto fork = suite.options.find("fork"); fork != suite.options.end()) {
    if (fork->second != "true" && fork->second != "false") {
      throw InputError(fmt::format("a suite's `fork` cannot be \"{}\"", fork->second), "Write true or false.");
    }
  }
  if (suite.directory == options.project) {
    suite.directory = pytest::working_folder(suite.target, suite.directory).string();
  }
  static const std::uint32_t seed = std::random_device()();
  suite.options[pytest::seed_option] = std::to_string(seed);
  suite.preinstalled |= platform::is_system_path(suite.target);
  return {suite};
}

/// Many projects have scripts named like pytest's files, which their own test runner calls or ignores.
FolderClaim claim_python_folder(const fs::path& folder) {
  if (!pytest::shows_tests(folder)) return {FolderClaim::Strength::loose_files};
  if (pytest::project_root(folder) == folder) return {};
  return {FolderClaim::Strength::loose_files,
          "Python files named like tests would be left out, as there are no pytest settings"};
}

}  // namespace

Framework pytest_framework() {
  return {.name = "pytest",
          .options = {"python", "fork"},
          .recognises = pytest::recognises,
          .expand = expand,
          .ship = pytest::ship,
          .make_runner = [](SuiteContext context) -> std::unique_ptr<Runner> {
            return std::make_unique<PytestRunner>(std::move(context));
          },
          .folder_claim = claim_python_folder,
          .adopts = pytest::may_collect,
          .select_within = pytest::select_node,
          .join = pytest::join_sessions,
          .keeps_order = true};
}

}  // namespace muster
