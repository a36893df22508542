#include "runners/folders.h"

#include <algorithm>
#include <array>
#include <limits>
#include <set>
#include <utility>
#include "files/glob.h"
#include "runners/repository/inner_projects.h"

namespace muster {
namespace {

/// Deep enough for "bin/Debug/net8.0", and quick to give up on a home folder.
constexpr int deepest_search = 3;

constexpr std::array unsearched_folders{"CMakeFiles", "node_modules", "obj", "ref", "_deps", "lost+found"};

bool may_hold_programs(const fs::path& folder) {
  const std::string name = folder.filename().string();
  std::error_code unreadable;
  if (name == "target" && fs::exists(folder.parent_path() / "Cargo.toml", unreadable)) return false;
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

/// Finds the test programs below a folder, each once however many links lead to it.
class ProgramSearch {
 public:
  /// Once a folder has shown some test programs, the search goes on to any depth, so that none is missed.
  void run(const fs::path& top, FolderContents& contents) && {
    visit(top, deepest_search);
    // Links come last, so that a program keeps its own path where it has one.
    while (!links_.empty() || (!found_.empty() && !deeper_.empty())) {
      const bool is_deep = !found_.empty();
      for (const fs::path& folder : std::exchange(is_deep && !deeper_.empty() ? deeper_ : links_, {})) {
        visit(folder, is_deep ? std::numeric_limits<int>::max() : deepest_search);
      }
    }
    contents.found.insert(contents.found.end(), found_.begin(), found_.end());
    if (!found_.empty()) contents.left_out.insert(contents.left_out.end(), left_out_.begin(), left_out_.end());
  }

 private:
  void visit(const fs::path& folder, int levels) {
    std::error_code unreadable;
    if (!visited_.insert(fs::canonical(folder, unreadable)).second) return;
    std::vector<fs::directory_entry> entries(fs::directory_iterator(folder, unreadable), {});
    if (unreadable) left_out_.push_back(folder.string() + " cannot be read");
    std::ranges::sort(entries);
    for (const fs::directory_entry& entry : entries) {
      if (!entry.is_directory(unreadable)) {
        add_file(entry);
      } else if (!may_hold_programs(entry)) {
        continue;
      } else if (entry.is_symlink(unreadable)) {
        if (is_link_to_search(entry)) links_.push_back(entry);
      } else if (levels == 0) {
        deeper_.push_back(entry);
      } else {
        visit(entry, levels - 1);
      }
    }
  }

  void add_file(const fs::path& file) {
    if (const Framework* framework = may_be_test_program(file) ? recognise(file) : nullptr) {
      found_.push_back({framework, file});
    } else if (is_named_like_tests(file) && is_unknown_program(file, false)) {
      left_out_.push_back(file.string() + " would be left out, as it is not an executable of a known framework");
    }
  }

  std::vector<FoundTests> found_;
  Strings left_out_;
  std::vector<fs::path> deeper_;
  std::vector<fs::path> links_;
  std::set<fs::path> visited_;
};

/// A project runs its own test programs.
void add_loose_programs(const fs::path& folder, FolderContents& contents) {
  FolderContents programs;
  ProgramSearch().run(folder, programs);
  std::erase_if(programs.found, [&](const FoundTests& program) {
    return std::ranges::any_of(contents.found, [&](const FoundTests& project) {
      const bool builds_programs = project.framework == program.framework || project.framework->name == "ctest";
      return builds_programs && is_within(program.target, project.target);
    });
  });
  if (programs.found.empty()) return;
  contents.found.insert(contents.found.end(), programs.found.begin(), programs.found.end());
  contents.left_out.insert(contents.left_out.end(), programs.left_out.begin(), programs.left_out.end());
}

}  // namespace

const Framework* recognise(const fs::path& file) {
  for (const Framework& framework : frameworks()) {
    if (framework.recognises != nullptr && framework.recognises(file)) return &framework;
  }
  return nullptr;
}

bool is_named_like_tests(const fs::path& file) {
  const std::string name = replace_all(lower(file.filename().string()), "latest", "");
  return contains(name, "test") || name.ends_with("spec") || name.ends_with("specs");
}

bool is_unknown_program(const fs::path& file, bool or_script) {
  const std::string name = file.filename().string();
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable) || name.ends_with(".dll") || name.ends_with(".debug")) return false;
  // .NET puts a launcher beside each assembly that can be started.
  const std::string stem = name.ends_with(".exe") ? file.stem().string() : name;
  if (name.starts_with("testhost") || fs::exists(file.parent_path() / (stem + ".dll"), unreadable)) return false;
  if (may_be_test_program(file)) return true;
  // An archive or an upload may have taken away the permission to run it.
  if (!file.has_extension() && name != "muster" && read_file_part(file, 0, 4) == "\177ELF") return true;
  return or_script && file.extension() != ".py" && platform::is_executable(file) && read_file_part(file, 0, 2) == "#!";
}

FolderContents look_into(const fs::path& folder) {
  for (const Framework& framework : frameworks()) {
    if (framework.owns_folder != nullptr && framework.owns_folder(folder)) return {{{&framework, folder}}};
  }
  FolderContents contents;
  std::vector<std::pair<FolderClaim, const Framework*>> claims;
  for (const Framework& framework : frameworks()) {
    if (framework.recognises == nullptr || !framework.recognises(folder)) continue;
    if (shares_its_folder(framework)) {
      contents.found.push_back({&framework, folder});
    } else {
      claims.emplace_back(framework.folder_claim != nullptr ? framework.folder_claim(folder) : FolderClaim(),
                          &framework);
    }
  }
  using Strength = FolderClaim::Strength;
  std::ranges::stable_sort(claims, {}, [](const auto& claim) { return claim.first.strength; });
  const Strength surest = claims.empty() ? Strength::loose_files : claims.back().first.strength;
  const auto wins = [&](const FolderClaim& claim) {
    return claim.strength == Strength::project ||
           (claim.strength == surest && surest == Strength::unconfirmed && !claim.if_beaten.empty());
  };
  for (const auto& [claim, framework] : claims) {
    if (wins(claim)) contents.found.push_back({framework, folder});
  }
  add_inner_projects(folder, contents);
  if (surest == Strength::loose_files || (!wins(claims.back().first) && !contents.found.empty()))
    add_loose_programs(folder, contents);
  for (const auto& [claim, framework] : claims) {
    if (wins(claim) || claims_only_inner_projects(*framework, folder, contents)) continue;
    if (claim.strength != surest) {
      if (!claim.if_beaten.empty()) contents.left_out.push_back(claim.if_beaten);
    } else if (!claim.if_beaten.empty() || contents.found.empty()) {  // A claim that stands for no tests gives way.
      std::erase_if(contents.found, [outer = framework](const FoundTests& inner) { return inner.framework == outer; });
      contents.found.insert(contents.found.begin(), {framework, folder});
    }
  }
  return contents;
}

}  // namespace muster
