#include "runners/pytest/tools.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "files/eviction.h"
#include "files/glob.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/secrets.h"
#include "platform/system.h"
#include "runners/pytest/interpreter.h"
#include "runners/tool_versions.h"

namespace muster::pytest {
namespace {

constexpr const char* version_option = "python_version";

// The client sets these for the agent.
constexpr const char* environment_option = "shipped environment";
constexpr const char* platform_option = "shipped platform";
constexpr const char* import_path_option = "import path";
constexpr const char* modules_option = "installed modules";

struct PythonFacts {
  std::string version;   ///< "3.12".
  std::string platform;  ///< The suffix of its compiled modules.
  fs::path program;      ///< Outside any virtual environment.
  Strings import_path;
};

std::optional<PythonFacts> facts_about(Launcher& launcher, const fs::path& python, const StringMap& environment) {
  constexpr const char* script =
      "import sys; del sys.path[0]; import os, _imp; print('facts', '%d.%d' % sys.version_info[:2], "
      "_imp.extension_suffixes()[0], os.path.realpath(getattr(sys, '_base_executable', sys.executable)), "
      "*sys.path, sep='\\n')";
  const Strings lines =
      split(replace_all(ask_tool(launcher, {{python.string(), "-c", script}, {}, environment}), "\r", ""), '\n');
  const auto first = std::ranges::find(lines, "facts");
  if (lines.end() - first < 4) return std::nullopt;
  return PythonFacts{first[1], first[2], first[3], {first + 4, lines.end()}};
}

/// Nothing where the suite has none, which is told when it runs.
std::optional<fs::path> usual_python(Launcher& launcher, const Suite& suite, const StringMap& environment) {
  try {
    return python_command(launcher, suite, environment).arguments.front();
  } catch (const Error&) {
    return std::nullopt;
  }
}

/// The top-level names that its installed packages give it.
std::set<std::string> installed_modules(const PythonFacts& python, const Launcher& launcher) {
  std::set<std::string> names;
  for (const std::string& folder : python.import_path) {
    if (!folder.ends_with("-packages")) continue;
    for (const fs::path& entry : entries_of(launcher.path_outside(folder))) {
      const std::string name = entry.filename().string();
      const bool is_module =
          !contains(name, ".") || name.ends_with(".py") || name.ends_with(".so") || name.ends_with(".pyd");
      if (is_module && !name.starts_with("__")) names.insert(name.substr(0, name.find('.')));
    }
  }
  return names;
}

StringMap lacking_modules(const Suite& suite, const PythonFacts& python, const Launcher& launcher) {
  if (!suite.options.contains(modules_option)) return {};
  const std::set<std::string> own = installed_modules(python, launcher);
  StringMap lacks;
  Strings plugins;
  for (const std::string& name : split(suite.options.at(modules_option), ' ')) {
    if (own.contains(name)) continue;
    lacks[fmt::format("No module named '{}'", name)] = "the Python module " + name;
    if (name.starts_with("pytest_")) plugins.push_back(name);
  }
  if (plugins.empty()) return lacks;
  for (const char* words : {"available fixtures:", "async def functions are not natively supported",
                            "error: unrecognized arguments", "Unknown config option", "Missing required plugins"})
    lacks[words] = "the pytest plugin " + join(plugins, " and ");
  return lacks;
}

bool set_up_installs_packages(const Plan& plan) {
  std::string text = join(plan.agent_scripts.setup, " ");
  for (const std::string& word : split(std::string(text), ' ')) {
    constexpr std::size_t longest_script = 1U << 16U;
    std::error_code no_file;
    const fs::path file = fs::path(plan.directory) / word;
    if (fs::is_regular_file(file, no_file) && !platform::is_system_path(file))
      text += read_file_part(file, 0, longest_script);
  }
  constexpr std::array installers{"venv", "virtualenv", "pip ", "pip3 ", "uv ", "poetry ", "pdm ", "hatch ", "pipenv "};
  return std::ranges::any_of(installers, [&](const char* word) { return contains(text, word); });
}

bool is_interpreter(const fs::path& program) {
  const std::string name = program.filename().string();
  const std::string_view stem = std::string_view(name).substr(0, name.find_first_of("0123456789"));
  return fs::is_symlink(program) || stem == "python" || stem == "pypy";
}

/// People keep the password of a package index, or export their keys, in these.
bool is_personal(const fs::path& file) {
  const std::string name = lower(file.filename().string());
  return name == "pip.conf" || name == "postactivate" || name == "activate" || name.starts_with("activate.");
}

void ship_environment(const fs::path& folder, Shipment& shipment) {
  shipment.add_root(folder);
  shipment.add(folder);
  for (const fs::path& part : entries_of(folder)) {
    if (part.filename() != "bin" && !is_personal(part)) shipment.add_tree(part);
  }
  shipment.add(folder / "bin");
  for (const fs::path& program : entries_of(folder / "bin")) {
    if (!is_interpreter(program) && !is_personal(program)) shipment.add_tree(program);
  }
}

/// What building the project puts among its sources, and git is usually told to ignore.
void ship_build_output(const fs::path& project, Shipment& shipment) {
  std::vector<fs::path> found;
  const auto add_matches = [&](const fs::path& folder, const Strings& patterns) {
    for (const fs::path& path : entries_of(folder)) {
      const auto matches = [&](const std::string& pattern) { return name_matches(pattern, path.filename().string()); };
      if (std::ranges::any_of(patterns, matches)) found.push_back(path);
    }
  };
  for (const auto& [path, stamp] : shipment.entries()) {
    if (path.ends_with("__init__.py") && is_within(path, project))
      add_matches(fs::path(path).parent_path(), {"_version.py", "version.py", "*.so", "*.pyd"});
  }
  for (const fs::path& folder : {project, project / "src"}) add_matches(folder, {"*.egg-info"});
  for (const fs::path& path : found) shipment.add_tree(path);
}

/// The first that has the version which the suite asks for.
std::pair<fs::path, PythonFacts> matching_python(Launcher& launcher, const Suite& suite, const StringMap& environment) {
  const std::string wanted = wanted_version(suite, version_option);
  std::vector<std::optional<fs::path>> candidates{usual_python(launcher, suite, environment)};
  if (!suite.options.contains("python") && !wanted.empty())
    candidates.push_back(launcher.find_program("python" + wanted, environment));
  std::string found;
  for (const std::optional<fs::path>& python : candidates) {
    std::optional<PythonFacts> facts = python ? facts_about(launcher, *python, environment) : std::nullopt;
    if (facts && (wanted.empty() || facts->version == wanted)) return {*python, std::move(*facts)};
    if (facts) found = facts->version;
  }
  if (found.empty()) python_command(launcher, suite, environment);  // It says what is missing.
  throw wrong_version("Python", wanted, found);
}

/// Gives a shipped environment this machine's interpreter, and the paths that the tests will see.
void complete_environment(const fs::path& folder, const PythonFacts& python, const PathMap& paths,
                          const Launcher& launcher) {
  Strings settings = split(read_file(folder / "pyvenv.cfg"), '\n');
  std::erase_if(settings, [](const std::string& line) { return !line.starts_with("include-system-site-packages"); });
  settings.push_back("home = " + python.program.parent_path().string());
  write_file(folder / "pyvenv.cfg", join(settings, "\n") + "\n");

  std::vector<fs::path> naming_paths = entries_of(folder / "bin");
  std::erase_if(naming_paths,
                [](const fs::path& file) { return !fs::is_regular_file(file) || read_file_part(file, 0, 2) != "#!"; });
  for (const fs::path& file : glob((folder / "lib/*/site-packages/{*.pth,*.egg-link,_*editable*.py}").string()))
    naming_paths.push_back(file);
  for (const fs::path& file : naming_paths) {
    const std::string text = read_file(file);
    const std::string rewritten = launcher.paths_inside(paths.rewrite(text));
    if (rewritten == text) continue;
    const fs::perms mode = fs::status(file).permissions();
    write_file(file, rewritten);
    fs::permissions(file, mode);
  }
  for (const std::string& name : Strings{"python" + python.version, "python3", "python"})
    fs::create_symlink(python.program, folder / "bin" / name);
}

/// Stands in for an editable install, ahead of any copy that is installed on the agent.
StringMap with_project_sources(const Suite& suite, const PathMap& paths, const StringMap& environment) {
  Strings folders;
  if (suite.options.contains(import_path_option)) {
    for (const std::string& folder : split(suite.options.at(import_path_option), '\n'))
      folders.push_back(paths.locate(folder).string());
  }
  const fs::path sources = fs::path(suite.directory) / "src";
  const auto is_package = [](const fs::path& folder) {
    return fs::is_directory(folder) && fs::exists(folder / "__init__.py");
  };
  if (!is_package(sources) && std::ranges::any_of(entries_of(sources), is_package)) folders.push_back(sources.string());
  if (folders.empty()) return {};
  if (const auto own = environment.find("PYTHONPATH"); own != environment.end() && !own->second.empty())
    folders.insert(suite.environment.contains("PYTHONPATH") ? folders.begin() : folders.end(), own->second);
  return {{"PYTHONPATH", join(folders, platform::path_list_separator)}};
}

}  // namespace

void ask_for_tools(Suite& suite, const Plan& plan, Shipment& shipment, Launcher& launcher) {
  ship_build_output(suite.directory, shipment);
  StringMap environment = platform::environment_at_desk();
  for (const auto& [name, value] : suite.environment) environment[name] = value;
  const std::optional<fs::path> python = usual_python(launcher, suite, environment);
  if (!python) return;
  const fs::path folder = python->parent_path().parent_path();
  if (set_up_installs_packages(plan) || is_within_any(folder, plan.agent_scripts.outputs)) return;
  const std::optional<PythonFacts> facts = facts_about(launcher, *python, environment);
  if (!facts) return;

  Strings own_folders;
  for (const std::string& entry : facts->import_path) {
    if (shipment.entries().contains(entry) && !is_within(entry, folder)) own_folders.push_back(entry);
  }
  if (!own_folders.empty()) suite.options[import_path_option] = join(own_folders, "\n");
  if (!suite.options.contains(version_option) && chooses_by_attribute(suite, "python")) return;
  suite.options.try_emplace(version_option, facts->version);
  const std::set<std::string> modules = installed_modules(*facts, launcher);
  if (!modules.empty()) suite.options[modules_option] = join({modules.begin(), modules.end()}, " ");

  // One that merely has the first pytest on the PATH is a tool's, and not the project's.
  const bool is_chosen = suite.options.contains("python") || environment["VIRTUAL_ENV"] == folder.string() ||
                         shipment.entries().contains(folder.parent_path().string());
  if (!is_chosen || platform::is_windows || !fs::exists(folder / "pyvenv.cfg") || platform::is_system_path(folder))
    return;
  ship_environment(folder, shipment);
  suite.options[environment_option] = folder.string();
  suite.options[platform_option] = facts->platform;
  if (environment.contains("PYTHONPATH") && !own_folders.empty())
    suite.environment.try_emplace("PYTHONPATH", join(own_folders, ":"));
}

DeskTools find_tools(const Suite& suite, const PathMap& paths, Launcher& launcher, const StringMap& environment) {
  Suite unnamed{.options = suite.options};
  unnamed.options.erase("python");
  if (suite.options.contains(environment_option)) {
    const fs::path folder = paths.locate(suite.options.at(environment_option));
    // Another suite may have completed it, or removed it.
    if (fs::exists(folder / "pyvenv.cfg") && !fs::exists(folder / "bin/python")) {
      unnamed.target = unnamed.directory = paths.locate("/").string();
      const PythonFacts python = matching_python(launcher, unnamed, environment).second;
      if (python.platform == suite.options.at(platform_option)) {
        complete_environment(folder, python, paths, launcher);
      } else {
        platform::remove_tree(folder);
      }
    }
    if (const fs::path python = folder / "bin/python"; fs::exists(python)) {
      const bool uses_the_system = contains(read_file(folder / "pyvenv.cfg"), "include-system-site-packages = true");
      const std::optional<PythonFacts> facts =
          uses_the_system ? facts_about(launcher, python, environment) : std::nullopt;
      return {{{chosen_python_variable, python.string()}},
              facts ? lacking_modules(suite, *facts, launcher) : StringMap()};
    }
  }
  DeskTools tools{with_project_sources(suite, paths, environment)};
  if (wanted_version(suite, version_option).empty()) return tools;
  const auto [python, facts] = matching_python(launcher, suite, environment);
  tools.variables[chosen_python_variable] = python.string();
  tools.lacks = lacking_modules(suite, facts, launcher);
  return tools;
}

}  // namespace muster::pytest
