#include "runners/ctest/project/build_folder.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "base/capture.h"
#include "files/glob.h"
#include "platform/files.h"
#include "platform/system.h"
#include "runners/ctest/listing.h"
#include "runners/ctest/project/in_source_build.h"
#include "runners/ctest/project/presets.h"
#include "runners/ctest/project/script_variables.h"

namespace muster::ctest {
namespace {

constexpr const char* cache_file = "CMakeCache.txt";
constexpr const char* project_file = "CMakeLists.txt";

/// Where people, presets and IDEs put build folders, from the source folder.
constexpr std::array build_places{".", "*", "{build,builds,_build,out,.build}/*", "{out/build,build/*}/*",
                                  "../*build*"};

bool holds(const fs::path& folder, const char* file) {
  std::error_code unreadable;
  return fs::exists(folder / file, unreadable);
}

std::optional<fs::path> top_of_build(fs::path folder) {
  for (; !holds(folder, cache_file); folder = folder.parent_path()) {
    if (!folder.has_relative_path()) return std::nullopt;
  }
  return folder;
}

/// What follows `start` on the first line that begins with it.
std::optional<std::string> rest_of_line(const fs::path& file, const std::string& start) {
  std::ifstream lines(file);
  for (std::string line; std::getline(lines, line);) {
    const std::string_view text = trim(line);
    if (equal_ignoring_case(text.substr(0, start.size()), start)) return std::string(text.substr(start.size()));
  }
  return std::nullopt;
}

std::set<fs::path> build_folders_of(const fs::path& source) {
  std::vector<fs::path> caches;
  for (const fs::path& folder : preset_build_folders(source)) {
    if (holds(folder, cache_file)) caches.push_back(folder / cache_file);
  }
  for (const char* place : build_places) {
    try {
      for (fs::path& cache : glob((source / place / cache_file).lexically_normal().string()))
        caches.push_back(std::move(cache));
    } catch (const Error&) {
      continue;  // A folder that cannot be read holds no build of ours.
    }
  }
  std::set<fs::path> found;
  for (const fs::path& cache : caches) {
    std::error_code gone;
    if (fs::equivalent(cached(cache.parent_path(), "CMAKE_HOME_DIRECTORY").value_or(""), source, gone)) {
      found.insert(fs::canonical(cache.parent_path()));
    }
  }
  return found;
}

std::string shown(const fs::path& path) { return fs::proximate(path).string(); }

/// The folders that mirror a source folder in the builds of its project, or of the nearest one around it.
std::vector<fs::path> mirrors_of(const fs::path& target) {
  for (fs::path source = target; source.has_relative_path(); source = source.parent_path()) {
    if (!holds(source, project_file)) continue;
    std::vector<fs::path> mirrors;
    for (const fs::path& top : build_folders_of(source)) {
      mirrors.push_back(source == target ? top : top / target.lexically_relative(source));
    }
    if (!mirrors.empty()) return mirrors;
  }
  return {};
}

[[noreturn]] void refuse_without_tests(const fs::path& target) {
  if (!holds(target, project_file)) {
    throw InputError(shown(target) + " is not a CMake project, or a build folder with tests",
                     "name the folder where you run ctest");
  }
  const std::vector<fs::path> mirrors = mirrors_of(target);
  if (mirrors.empty()) {
    throw InputError("found no build folder of this CMake project",
                     fmt::format("make one with `cmake -S {} -B {}`, or name yours, as in `muster run path/to/build`",
                                 shell_quote(shown(target)), shell_quote(shown(target / "build"))));
  }
  throw InputError(fmt::format("the build folder {} has no CTest tests", shown(mirrors.front())),
                   fmt::format("configure it with the project's tests turned on, or run the test programs in it with "
                               "`muster run {}`",
                               shell_quote(shown(mirrors.front()))));
}

bool is_only_for_building(const fs::path& path) {
  constexpr std::array names{"CMakeFiles", ".git", ".cmake", ".ninja_deps", ".ninja_log"};
  return std::ranges::count(names, path.filename().string()) > 0 ||
         path.generic_string().ends_with("/Testing/Temporary");
}

bool is_a_build(const fs::path& folder) { return holds(folder, cache_file) || is_only_for_building(folder); }

/// The folder that an entry's command builds, as a test that something does not compile does.
std::optional<fs::path> folder_built_by(const Entry& entry, const fs::path& test_folder) {
  const fs::path directory = test_folder / join(entry.list("WORKING_DIRECTORY"), "");
  const Strings& words = entry.command;
  const auto is_cmake_building = [](const std::string& word, const std::string& next) {
    return next == "--build" && fs::path(word).stem() == "cmake";
  };
  if (const auto cmake = std::ranges::adjacent_find(words, is_cmake_building); words.end() - cmake > 2)
    return directory / cmake[2];
  constexpr std::array builders{"make", "gmake", "ninja"};
  if (words.empty() || std::ranges::count(builders, fs::path(words.front()).stem().string()) == 0) return std::nullopt;
  const auto option = std::ranges::find(words, "-C");
  return words.end() - option > 1 ? directory / option[1] : directory;
}

void note_build_tools(std::vector<Entry>& entries, const fs::path& test_folder) {
  std::map<fs::path, Strings> tools_of;
  for (Entry& entry : entries) {
    const std::optional<fs::path> folder = folder_built_by(entry, test_folder);
    if (!folder || !fs::is_directory(*folder)) continue;
    const auto [known, is_new] = tools_of.try_emplace(folder->lexically_normal());
    for (const char* name : {"CMAKE_COMMAND", "CMAKE_MAKE_PROGRAM", "CMAKE_C_COMPILER", "CMAKE_CXX_COMPILER"}) {
      const std::optional<std::string> tool = is_new ? cached(known->first, name) : std::nullopt;
      if (tool && fs::path(*tool).is_absolute()) known->second.push_back(*tool);
    }
    if (!known->second.empty()) entry.properties[build_tools_property] = known->second;
  }
}

void ship_build_tree(const fs::path& folder, bool tests_build, Shipment& shipment) {
  shipment.add(folder);
  platform::list_folder(folder.string(), [&](std::string_view name, const platform::FileStamp& stamp) {
    const fs::path path = folder / name;
    if (is_only_for_building(path) && !tests_build) return;
    if (stamp.kind == platform::FileKind::folder) {
      ship_build_tree(path, tests_build, shipment);
    } else {
      shipment.add(path);
    }
  });
}

/// Among the sources, not all that git ignores is build output.
void ship_in_source_build(const fs::path& top, bool tests_build, Shipment& shipment) {
  shipment.add_project(top, is_a_build);
  for (const fs::path& path : unshipped_build_output(top, shipment.entries())) {
    if (is_only_for_building(path) && !tests_build) continue;
    if (fs::is_directory(fs::symlink_status(path))) {
      ship_build_tree(path, tests_build, shipment);
    } else {
      shipment.add(path);
    }
  }
}

}  // namespace

bool recognises(const fs::path& target) { return holds(target, test_script) || holds(target, project_file); }

std::vector<fs::path> test_folders_of(const fs::path& target) {
  if (holds(target, test_script)) return {target};
  std::vector<fs::path> folders = mirrors_of(target);
  std::erase_if(folders, [](const fs::path& folder) { return !holds(folder, test_script); });
  return folders;
}

fs::path test_folder_for(const fs::path& target) {
  const std::vector<fs::path> folders = test_folders_of(target);
  if (folders.empty()) refuse_without_tests(target);
  if (folders.size() == 1) return folders.front();
  Strings names;
  for (const fs::path& folder : folders) names.push_back(shown(folder));
  throw InputError("this CMake project has several build folders: " + join(names, ", "),
                   "name one, as in `muster run " + shell_quote(names.front()) + "`");
}

std::optional<std::string> cached(const fs::path& folder, const std::string& name) {
  const std::optional<fs::path> top = top_of_build(folder);
  const std::optional<std::string> rest = top ? rest_of_line(*top / cache_file, name + ":") : std::nullopt;
  return rest ? std::optional(rest->substr(rest->find('=') + 1)) : std::nullopt;
}

std::optional<std::string> script_variable(const fs::path& script, const std::string& name) {
  std::optional<std::string> rest = rest_of_line(script, "set(" + name);
  if (!rest) return std::nullopt;
  if (!rest->ends_with(')')) return rest;
  const std::string value(trim(replace_all(rest->substr(0, rest->size() - 1), "\"", "")));
  return value.empty() ? std::nullopt : std::optional(value);
}

std::optional<Seconds> default_time_limit(const fs::path& folder) {
  return parse_number(trim(rest_of_line(folder / "DartConfiguration.tcl", "TimeOut:").value_or("")));
}

fs::path cmake_tool(Launcher& launcher, const fs::path& folder, const std::string& name, const StringMap& environment) {
  const std::optional<std::string> own = cached(folder, name == "cmake" ? "CMAKE_COMMAND" : "CMAKE_CTEST_COMMAND");
  if (own && platform::is_executable(*own)) return *own;
  if (const std::optional<fs::path> found = launcher.find_program(name, environment)) return *found;
  throw Error(name + " is not on the PATH", "install CMake");
}

std::vector<Entry> list_entries(const Suite& suite) {
  StringMap environment = suite.environment;
  environment.merge(platform::environment());
  const platform::Command command = listing_command(direct_launcher(), suite, environment);
  const Seconds limit_s = suite.timeout_s > 0 ? std::max(suite.timeout_s, 60.0) : never;
  std::vector<Entry> entries = entries_from(platform::run_to_end(command, limit_s), suite);
  note_build_tools(entries, suite.target);
  if (!scripts_may_set_variables(suite.target)) return entries;
  const platform::TemporaryFolder scratch;
  platform::run_to_end(variables_command(command, scratch.path()), limit_s);
  const Strings changes = changed_variables(scratch.path());
  for (Entry& entry : entries) {
    Strings& own = entry.properties["ENVIRONMENT"];
    own.insert(own.begin(), changes.begin(), changes.end());
  }
  return entries;
}

void build(const fs::path& folder, const std::optional<std::string>& configuration, const TargetOptions& options) {
  const fs::path top = top_of_build(folder).value_or(folder);
  if (options.tell) options.tell(fmt::format("Building {} (--no-build skips this)", shown(top)));
  platform::Command command{.environment = platform::environment()};

  command.arguments = {cmake_tool(direct_launcher(), top, "cmake", command.environment).string(), "--build",
                       top.string()};
  if (configuration) command.arguments.insert(command.arguments.end(), {"--config", *configuration});
  if (!command.environment.contains("CMAKE_BUILD_PARALLEL_LEVEL"))
    command.arguments.insert(command.arguments.end(), {"--parallel", std::to_string(platform::usable_cpus())});
  if (options.builds != nullptr) options.builds->push_back({top.string(), command.arguments});
  const platform::Completed done = platform::run_to_end(command);
  if (done.status.succeeded()) return;
  Capture output;
  output.append(done.output);
  if (options.tell) options.tell(output.take());
  throw Error(fmt::format("the build of {} failed", shown(top)), "fix it, or test what is there with --no-build",
              ExitCode::failed);
}

void ship_trees(const fs::path& folder, const Strings& files, bool tests_build, Shipment& shipment) {
  const fs::path top = top_of_build(folder).value_or(folder);
  shipment.add_root(top);
  const std::optional<std::string> source = cached(top, "CMAKE_HOME_DIRECTORY");
  if (may_ship_whole(top, files)) {
    const fs::path real_top = fs::weakly_canonical(top);
    if (source && is_within(fs::weakly_canonical(*source), real_top)) {
      ship_in_source_build(real_top, tests_build, shipment);
    } else {
      ship_build_tree(top, tests_build, shipment);
    }
  }
  // CMake wrote its own spelling of the path into the tests, which may go through a link.
  const std::optional<std::string> written = cached(top, "CMAKE_CACHEFILE_DIR");
  if (written && fs::is_directory(*written)) {
    shipment.add_root(*written);
    shipment.add(*written);
  }
  if (!source || !fs::is_directory(*source)) return;
  shipment.add_root(*source);
  if (may_ship_whole(*source, files)) shipment.add_project(*source, is_a_build);
}

}  // namespace muster::ctest
