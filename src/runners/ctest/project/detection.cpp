#include "runners/ctest/project/detection.h"

#include "runners/ctest/project/build_folder.h"

namespace muster::ctest {
namespace {

bool enables_testing(const fs::path& project_file) {
  const std::string text = fs::is_regular_file(project_file) ? lower(read_file(project_file)) : "";
  return contains(text, "enable_testing") || contains(text, "ctest") || contains(text, "add_test");
}

}  // namespace

bool is_build_folder(const fs::path& folder) { return fs::exists(folder / test_script); }

FolderClaim folder_claim(const fs::path& folder) {
  if (!test_folders_of(folder).empty()) return {};
  return {FolderClaim::Strength::unconfirmed,
          enables_testing(folder / "CMakeLists.txt")
              ? "the tests of CMakeLists.txt would be left out, as no build folder has them"
              : ""};
}

fs::path target_for_plan(const fs::path& target, Strings& advice) {
  const std::vector<fs::path> builds = test_folders_of(target);
  if (builds.empty()) advice.emplace_back("Configure the project with its tests first, as with `cmake -B build`");
  if (builds.size() < 2) return target;
  advice.emplace_back("The project has several build folders; change `target` to test another");
  return builds.front();
}

Framework with_detection(Framework framework) {
  framework.owns_folder = is_build_folder;
  framework.folder_claim = folder_claim;
  framework.target_for_plan = target_for_plan;
  return framework;
}

}  // namespace muster::ctest
