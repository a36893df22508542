#include "cli/folders.h"

#include <algorithm>
#include <array>
#include <limits>

#include "runners/ctest/build_folder.h"
#include "runners/pytest/project.h"

namespace muster::cli {
namespace {

/// Deep enough for "bin/Debug/net8.0", and quick to give up on a home folder.
constexpr int deepest_search = 3;

constexpr std::array unsearched_folders{"CMakeFiles", "node_modules", "obj", "ref", "_deps", "lost+found"};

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

bool enables_testing(const fs::path& project_file) {
  const std::string text = fs::is_regular_file(project_file) ? lower(read_file(project_file)) : "";
  return contains(text, "enable_testing") || contains(text, "ctest") || contains(text, "add_test");
}

/// Folders below `levels` more, and those that cannot be read, are added to `unsearched`.
void add_programs(const fs::path& folder, int levels, std::vector<FoundTests>& found,
                  std::vector<fs::path>& unsearched) {
  std::error_code unreadable;
  std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, unreadable), {});
  if (unreadable) unsearched.push_back(folder);
  std::ranges::sort(entries);
  for (const fs::directory_entry& entry : entries) {
    if (entry.is_directory(unreadable)) {
      if (entry.is_symlink(unreadable) || !may_hold_programs(entry)) continue;
      if (levels == 0) {
        unsearched.push_back(entry);
      } else {
        add_programs(entry, levels - 1, found, unsearched);
      }
    } else if (const Framework* framework = may_be_test_program(entry) ? recognise(entry) : nullptr) {
      found.push_back({framework, entry});
    }
  }
}

/// Once a folder has shown some test programs, the search goes on to any depth, so that none is missed.
void find_programs(const fs::path& folder, FolderContents& contents) {
  const std::size_t before = contents.found.size();
  std::vector<fs::path> deeper;
  add_programs(folder, deepest_search, contents.found, deeper);
  if (contents.found.size() == before) return;
  std::vector<fs::path> unreadable;
  for (const fs::path& rest : deeper) add_programs(rest, std::numeric_limits<int>::max(), contents.found, unreadable);
  for (const fs::path& path : unreadable) contents.left_out.push_back(path.string() + " cannot be read");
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
    find_programs(folder, contents);
    return contents;
  }
  // Many projects have scripts named like pytest's files, which their own test runner calls or ignores.
  if (has_loose_python) {
    std::erase_if(found, is("pytest"));
    contents.left_out.emplace_back("Python files named like tests would be left out, as there are no pytest settings");
  }
  // A Python or .NET project may use CMake only to build a part of itself.
  if (found.size() > 1 && std::ranges::any_of(found, is("ctest")) && ctest::test_folders_of(folder).empty()) {
    std::erase_if(found, is("ctest"));
    if (enables_testing(folder / "CMakeLists.txt")) {
      contents.left_out.emplace_back("the tests of CMakeLists.txt would be left out, as no build folder has them");
    }
  }
  return contents;
}

}  // namespace muster::cli
