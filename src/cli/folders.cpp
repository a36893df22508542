#include "cli/folders.h"

#include <algorithm>
#include <array>

#include "runners/ctest/build_folder.h"
#include "runners/pytest/project.h"

namespace muster::cli {
namespace {

/// Deep enough for "bin/Debug/net8.0", and quick to give up on a home folder.
constexpr int deepest_search = 3;

constexpr std::array unsearched_folders{"CMakeFiles", "node_modules", "obj", "ref", "_deps"};

bool may_hold_programs(const fs::path& folder) {
  const std::string name = folder.filename().string();
  std::error_code unreadable;
  return !name.starts_with('.') && std::ranges::count(unsearched_folders, name) == 0 &&
         !fs::exists(folder / "pyvenv.cfg", unreadable) && !fs::exists(folder / "conda-meta", unreadable);
}

/// A framework's own library, and Muster, hold the marks of a test program too.
bool may_be_test_program(const fs::path& file) {
  const std::string name = file.filename().string();
  if (name.ends_with(".dll")) return true;
  return !name.ends_with(".so") && !contains(name, ".so.") && name != "muster" && name != "muster.exe" &&
         platform::is_native_program(file);
}

void add_programs(const fs::path& folder, int depth, std::vector<FoundTests>& found) {
  std::error_code unreadable;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, unreadable), {});
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory(unreadable)) {
      if (depth < deepest_search && !entry.is_symlink(unreadable) && may_hold_programs(entry)) {
        add_programs(entry, depth + 1, found);
      }
    } else if (const Framework* framework = may_be_test_program(entry) ? recognise(entry) : nullptr) {
      found.push_back({framework, entry});
    }
  }
}

}  // namespace

const Framework* recognise(const fs::path& file) {
  for (const Framework& framework : frameworks()) {
    if (framework.recognises != nullptr && framework.recognises(file)) return &framework;
  }
  return nullptr;
}

FolderContents look_into(const fs::path& folder) {
  // CTest knows all the tests of a build folder, whatever solutions and scripts the build has put there.
  if (fs::exists(folder / ctest::test_script)) return {{{&framework_named("ctest"), folder}}};

  FolderContents contents;
  std::vector<FoundTests>& found = contents.found;
  for (const Framework& framework : frameworks()) {
    if (framework.recognises != nullptr && framework.recognises(folder)) found.push_back({&framework, folder});
  }
  const auto is = [](const char* name) {
    return [name](const FoundTests& tests) { return tests.framework->name == name; };
  };
  const bool has_loose_python = std::ranges::any_of(found, is("pytest")) && pytest::project_root(folder) != folder;
  if (found.size() == (has_loose_python ? 1 : 0)) {
    add_programs(folder, 0, found);
    return contents;
  }
  // Many projects have scripts named like pytest's files, which their own test runner calls or ignores.
  if (has_loose_python) {
    std::erase_if(found, is("pytest"));
    contents.left_out.emplace_back(
        "Python files named like tests are left out; name their folder to run them with pytest");
  }
  // A Python or .NET project may use CMake only to build a part of itself.
  if (found.size() > 1 && std::ranges::any_of(found, is("ctest")) && ctest::test_folders_of(folder).empty()) {
    std::erase_if(found, is("ctest"));
    contents.left_out.emplace_back("CMakeLists.txt is left out, as no build folder of it has tests");
  }
  return contents;
}

}  // namespace muster::cli
