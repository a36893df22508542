#include "runners/javascript/package/package.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "platform/files.h"
#include "runners/javascript/package/test_script.h"
#include "runners/toolchain/build_tool.h"

namespace muster::javascript {
namespace {

constexpr int deepest_workspace_package = 4;
constexpr const char* how_to_get_node = "install Node.js";

bool has_settings_file(const Tool& tool, const fs::path& folder) {
  constexpr std::array endings{"js", "ts", "mjs", "cjs", "mts", "cts", "json"};
  std::error_code unreadable;
  return std::ranges::any_of(endings, [&](const char* ending) {
    return fs::exists(folder / fmt::format("{}.config.{}", tool.runner, ending), unreadable);
  });
}

std::vector<Invocation> invocations_of(const Tool& tool, TestScript script) {
  std::erase_if(script.invocations, [&](const Invocation& invocation) { return invocation.runner != tool.runner; });
  return std::move(script.invocations);
}

/// The folder whose node_modules has the tool, or an empty path.
fs::path owner_of(const Tool& tool, const fs::path& folder) {
  return folder_holding(folder, fs::path("node_modules") / tool.package / "package.json");
}

bool is_too_old(const Tool& tool, const fs::path& folder) {
  const fs::path owner = owner_of(tool, folder);
  if (owner.empty()) return false;
  const Strings numbers = split(PackageFile(owner / "node_modules" / tool.package).version + ".0", '.');
  return std::pair(parse_number(numbers[0]).value_or(0), parse_number(numbers[1]).value_or(0)) <
         std::pair<double, double>(tool.oldest_major, tool.oldest_minor);
}

void check_installed(const Tool& tool, const fs::path& folder) {
  if (owner_of(tool, folder).empty())
    throw InputError(fmt::format("{} is not installed in {}", tool.title, folder.string()), "run `npm install` there");
  if (is_too_old(tool, folder)) {
    throw InputError(fmt::format("the runner {} needs {} {}.{} or later in {}", tool.runner, tool.title,
                                 tool.oldest_major, tool.oldest_minor, folder.string()),
                     "upgrade it, or let `muster init` write a suite for this version");
  }
}

/// Looks for the names that Jest and Vitest take for tests by default.
bool holds_test_files(const fs::path& folder) {
  std::error_code unreadable;
  for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, unreadable), end;
       entry != end; entry.increment(unreadable)) {
    const std::string name = entry->path().filename().string();
    if (name.starts_with('.') || name == "node_modules") entry.disable_recursion_pending();
    if (name == "__tests__" || contains("." + name, ".test.") || contains("." + name, ".spec.")) return true;
  }
  return false;
}

/// The settings files with which any script runs the tool, and an empty name for the tool's defaults. One that has the
/// usual name is left out, as its folder is a project.
std::set<std::string> settings_of_other_scripts(const Tool& tool, const PackageFile& package) {
  std::set<std::string> files;
  for (const auto& [name, line] : package.scripts) {
    for (const Invocation& invocation : invocations_of(tool, TestScript(package, name))) {
      std::string file;
      bool is_next = false;
      for (const std::string& word : invocation.arguments) {
        if (is_next || word.starts_with("--config=")) file = word.substr(word.find('=') + 1);
        is_next = word == "-c" || word == "--config";
      }
      if (fs::path(file).stem() != fmt::format("{}.config", tool.runner)) files.insert(file);
    }
  }
  return files;
}

/// For a project whose test script does not run the tool.
std::vector<Invocation> plain_invocations(const Tool& tool, const fs::path& folder) {
  std::vector<Invocation> invocations;
  if (!has_settings_file(tool, folder)) {
    for (const std::string& file : settings_of_other_scripts(tool, PackageFile(folder)))
      invocations.push_back({.arguments = file.empty() ? Strings() : Strings{"--config=" + file}});
  }
  if (invocations.empty()) invocations.emplace_back();
  return invocations;
}

/// Of any version.
bool is_project_of(const Tool& tool, const fs::path& folder) {
  std::error_code unreadable;
  if (!fs::is_directory(folder, unreadable)) return false;
  const PackageFile package(folder);
  const TestScript script(package);
  if (!invocations_of(tool, script).empty()) return true;
  // The script runs it in a way that Muster cannot repeat, or through a tool such as react-scripts.
  const auto wraps_it = [&](const std::string& line) { return tool.lists_files || contains(line, tool.runner); };
  if (std::ranges::any_of(script.others, wraps_it) && script.invocations.empty()) return false;
  if (has_settings_file(tool, folder) || std::ranges::count(package.keys, tool.runner) > 0) return true;
  // The top of a workspace holds the tools of its packages.
  if (script.runs_packages || std::ranges::count(package.dependencies, tool.package) == 0) return false;
  const bool may_be_left_over = !script.invocations.empty() || !tool.lists_files;
  return !settings_of_other_scripts(tool, package).empty() || (!may_be_left_over && holds_test_files(folder));
}

/// The folder of the project that `target` is, or is a file or subfolder of.
fs::path project_of(const Tool& tool, const fs::path& target) {
  if (is_project_of(tool, target)) return target;
  const fs::path package = folder_holding(target, "package.json");
  return !package.empty() && (!fs::is_directory(target) || is_project_of(tool, package)) ? package : target;
}

/// The argument that selects a file or folder. Vitest takes plain text, and the others a regular expression.
std::string filter_for(const Tool& tool, const fs::path& target) {
  std::string filter;
  for (const char c : (fs::is_directory(target) ? target / "" : target).generic_string()) {
    if (tool.runner != vitest.runner && contains("\\^$.*+?()[]{}|", {&c, 1})) filter += '\\';
    filter += c;
  }
  return filter;
}

/// A workspace keeps most packages in its top folder.
fs::path top_of(const Tool& tool, const fs::path& folder) {
  fs::path top = owner_of(tool, folder);
  for (fs::path at = top; at.has_relative_path() && !fs::exists(at / ".git");) {
    at = at.parent_path();
    if (fs::exists(at / "pnpm-workspace.yaml") || std::ranges::count(PackageFile(at).keys, "workspaces") > 0) top = at;
  }
  return top;
}

void run_preparations(const Suite& suite, const TestScript& script, const TargetOptions& options) {
  for (const std::string& line : script.preparations) {
    if (options.tell) options.tell("running " + line);
    const platform::Command command =
        build_command(suite, suite.target, {"npm", "exec", "--offline", "--call", line}, how_to_get_node);
    note_build(suite, command, options);
    output_of_build(command, fmt::format("`{}`, of the test script in {}, failed", line, suite.target));
  }
}

/// Empty if the tool cannot list them, which its own suite then reports.
std::string listed_files(const Tool& tool, const fs::path& folder) {
  const bool is_jest = tool.runner == jest.runner;
  const fs::path program =
      owner_of(tool, folder) / "node_modules" / tool.package / (is_jest ? "bin/jest.js" : "vitest.mjs");
  Strings words = concatenated({"node", program.string()}, is_jest ? Strings() : Strings{"list"});
  const std::vector<Invocation> invocations = invocations_of(tool, TestScript(PackageFile(folder)));
  if (!invocations.empty()) words = concatenated(words, invocations.front().arguments);
  words = concatenated(words, is_jest ? Strings{"--listTests"} : Strings{"--filesOnly", "--json"});
  try {
    const std::string listing = output_of_build(build_command({}, folder, words, how_to_get_node), "");
    return replace_all(listing, "\\", "/");
  } catch (const InputError&) {
    return {};
  }
}

/// A folder that holds one of a package's entry points, although git ignores all of it, is what the package builds.
void ship_build_output(const fs::path& real_folder, Shipment& shipment) {
  if (!shipment.entries().contains((real_folder / "package.json").string())) return;
  Strings entry_points;
  try {
    entry_points = PackageFile(real_folder).entry_points;
  } catch (const InputError&) {
    return;  // It may be a test's data.
  }
  for (const std::string& entry_point : entry_points) {
    const fs::path file = fs::path(entry_point).lexically_normal();
    if (file.empty() || file.has_root_path() || file.string().starts_with('.')) continue;
    const fs::path output = real_folder / *file.begin();
    const std::string inside = (output / "").string();
    const auto next = shipment.entries().lower_bound(inside);
    const bool is_shipped = next != shipment.entries().end() && next->first.starts_with(inside);
    std::error_code absent;
    if (!is_shipped && fs::is_directory(fs::symlink_status(output, absent))) shipment.add_tree(output);
  }
}

/// What is installed and built in a folder, and in the packages below it.
void ship_modules(const fs::path& folder, int levels, Shipment& shipment) {
  ship_build_output(folder, shipment);
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    const std::string name = entry.path().filename().string();
    if (name == "node_modules") {
      shipment.add_tree(entry);
    } else if (levels > 0 && !name.starts_with('.') && entry.is_directory(unreadable) &&
               !entry.is_symlink(unreadable)) {
      ship_modules(entry, levels - 1, shipment);
    }
  }
}

}  // namespace

bool uses(const Tool& tool, const fs::path& folder) { return is_project_of(tool, folder) && !is_too_old(tool, folder); }

bool uses_old_version(const Tool& tool, const fs::path& folder) {
  return is_project_of(tool, folder) && is_too_old(tool, folder);
}

bool may_run_part(const Tool& tool, const fs::path& target) {
  const fs::path project = project_of(tool, target);
  if (project == target || !uses(tool, project)) return false;
  if (fs::is_directory(target)) return true;
  return contains(" .js .jsx .mjs .cjs .ts .tsx .mts .cts ", " " + target.extension().string() + " ") &&
         (!tool.lists_files || !platform::file_holds(target, playwright.package));
}

std::vector<Suite> prepare_suites(const Tool& tool, const Suite& asked, const TargetOptions& options) {
  const fs::path project = project_of(tool, asked.target);
  if (!fs::is_directory(project)) throw InputError(asked.target + " is in no folder with a package.json", "add one");
  check_installed(tool, project);
  const bool is_part = project != asked.target;
  Suite whole = asked;
  whole.target = whole.directory = project.string();
  if (is_part) whole.arguments.insert(whole.arguments.begin(), filter_for(tool, asked.target));
  // Two frameworks often share a folder.
  const fs::path place = fs::path(asked.target).lexically_relative(options.project);
  if (whole.name.empty()) whole.name = (is_part ? place : place / tool.runner).lexically_normal().generic_string();
  whole.options[top_option] = top_of(tool, project).string();
  if (!whole.order.empty()) whole.isolation = Isolation::test;

  const TestScript script{PackageFile(project)};
  std::vector<Invocation> invocations = invocations_of(tool, script);
  if (options.build && !invocations.empty()) run_preparations(whole, script, options);
  if (invocations.empty()) invocations = plain_invocations(tool, project);
  std::vector<Suite> suites;
  for (const Invocation& invocation : invocations) {
    Suite& suite = suites.emplace_back(whole);
    if (suites.size() > 1) suite.name += fmt::format("-{}", suites.size());
    suite.arguments = concatenated(invocation.arguments, whole.arguments);
    suite.environment.insert(invocation.variables.begin(), invocation.variables.end());
    suite.options[node_options_option] = join(invocation.node_options, "\n");
  }
  return suites;
}

bool covers(const Tool& tool, const fs::path& outer, const fs::path& inner) {
  if (!tool.lists_files) return false;
  // Each package of a workspace asks about the same listing.
  thread_local std::map<fs::path, std::string> listings;
  const auto [listing, is_new] = listings.try_emplace(outer / tool.runner);
  if (is_new) listing->second = listed_files(tool, outer);
  return contains(listing->second, fs::weakly_canonical(inner).generic_string() + "/");
}

void ship_package(const Suite& suite, Shipment& shipment) {
  const fs::path top = suite.options.at(top_option);
  shipment.add_root(top);
  if (!may_ship_whole(top, suite.files)) return;
  shipment.add_project(top, [](const fs::path&) { return false; });
  ship_modules(fs::weakly_canonical(top), deepest_workspace_package, shipment);
}

}  // namespace muster::javascript
