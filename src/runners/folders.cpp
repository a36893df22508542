#include "runners/folders.h"

#include <algorithm>
#include <array>
#include <limits>

namespace muster {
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
  for (const Framework& framework : frameworks()) {
    if (framework.owns_folder != nullptr && framework.owns_folder(folder)) return {{{&framework, folder}}};
  }
  std::vector<std::pair<FolderClaim, const Framework*>> claims;
  for (const Framework& framework : frameworks()) {
    if (framework.recognises == nullptr || !framework.recognises(folder)) continue;
    claims.emplace_back(framework.folder_claim != nullptr ? framework.folder_claim(folder) : FolderClaim(), &framework);
  }
  std::ranges::stable_sort(claims, {}, [](const auto& claim) { return claim.first.strength; });
  const auto surest = claims.empty() ? FolderClaim::Strength::loose_files : claims.back().first.strength;

  FolderContents contents;
  for (const auto& [claim, framework] : claims) {
    if (claim.strength == surest) {
      contents.found.push_back({framework, folder});
    } else if (!claim.if_beaten.empty()) {
      contents.left_out.push_back(claim.if_beaten);
    }
  }
  if (surest == FolderClaim::Strength::loose_files) find_programs(folder, contents);
  return contents;
}

}  // namespace muster
