#include "runners/pytest/interpreter.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "runners/pytest/project/project.h"
#include "runners/runner.h"

namespace muster::pytest {
namespace {

std::optional<fs::path> python_of_environment(const fs::path& folder) {
  for (const char* program : {"bin/python", "Scripts/python.exe"}) {
    if (platform::is_executable(folder / program)) return folder / program;
  }
  return std::nullopt;
}

fs::path named_python(Launcher& launcher, const std::string& name, const Suite& suite, const StringMap& environment) {
  const fs::path path = fs::path(suite.directory) / name;
  std::optional<fs::path> python = python_of_environment(path);
  if (!python && fs::path(name).has_parent_path() && platform::is_executable(path)) python = path;
  if (!python && !fs::path(name).has_parent_path()) python = launcher.find_program(name, environment);
  if (python) return python->lexically_normal();
  throw Unavailable(fmt::format("the Python interpreter \"{}\" is missing", name),
                    "Install it, or change the suite's `python` in muster.toml.");
}

std::optional<fs::path> project_python(const fs::path& project) {
  for (const char* name : {".venv", "venv"}) {
    const fs::path folder = project / name;
    if (!fs::exists(folder / "pyvenv.cfg")) continue;
    if (auto python = python_of_environment(folder)) return python;
    throw Unavailable(fmt::format("the virtual environment {} has no working Python interpreter", folder.string()),
                      "Create it again, or set the suite's `python` in muster.toml.");
  }
  return std::nullopt;
}

/// The interpreter that typing `pytest` would start.
std::optional<fs::path> python_behind_pytest(Launcher& launcher, const StringMap& environment) {
  const std::optional<fs::path> script = launcher.find_program("pytest", environment);
  if (!script) return std::nullopt;
  const std::string line = split(read_file_part(*script, 0, 1024), '\n').front();
  if (line.starts_with("#!")) {
    fs::path program = split(trim(std::string_view(line).substr(2)), ' ').front();
    const std::string name = program.filename().string();
    if ((name.starts_with("python") || name.starts_with("pypy")) && platform::is_executable(program)) return program;
  }
  return std::nullopt;
}

fs::path find_python(Launcher& launcher, const Suite& suite, const StringMap& environment) {
  if (environment.contains(chosen_python_variable)) return environment.at(chosen_python_variable);
  if (const auto named = suite.options.find("python"); named != suite.options.end()) {
    return named_python(launcher, named->second, suite, environment);
  }
  if (const auto active = environment.find("VIRTUAL_ENV"); active != environment.end() && !active->second.empty()) {
    if (auto python = python_of_environment(active->second)) return *python;
  }
  for (const fs::path& folder : {fs::path(suite.directory), project_root(suite.target).value_or(suite.directory)}) {
    if (auto python = project_python(folder)) return *python;
  }
  if (auto python = python_behind_pytest(launcher, environment)) return *python;
  // On Windows `python3` is usually no more than a shortcut to the Store.
  for (const char* name : {platform::is_windows ? "python" : "python3", "python"}) {
    if (auto python = launcher.find_program(name, environment)) return *python;
  }
  throw Unavailable("Python is missing: there is no pytest, python3 or python on the PATH",
                    "Install Python and pytest, or set the suite's `python` in muster.toml.");
}

}  // namespace

platform::Command python_command(Launcher& launcher, const Suite& suite, StringMap environment) {
  const fs::path python = find_python(launcher, suite, environment);
  environment.erase(chosen_python_variable);
  // As activating it would, so that tests find the project's own scripts.
  if (const fs::path folder = python.parent_path().parent_path(); fs::exists(folder / "pyvenv.cfg")) {
    if (std::exchange(environment["VIRTUAL_ENV"], folder.string()) != folder.string()) {
      std::string& path = environment["PATH"];
      path = path.empty() ? python.parent_path().string()
                          : python.parent_path().string() + platform::path_list_separator + path;
    }
  }
  // Muster itself may have been started by a test.
  std::erase_if(environment, [](const auto& variable) {
    return variable.first == "PYTEST_CURRENT_TEST" || variable.first.starts_with("PYTEST_XDIST_WORKER") ||
           variable.first == "PYTEST_XDIST_TESTRUNUID";
  });
  // Ids such as `case0`, for the members of a set, must mean the same in every process.
  environment.try_emplace("PYTHONHASHSEED", "0");
  return {.arguments = {python.string()}, .directory = suite.directory, .environment = std::move(environment)};
}

}  // namespace muster::pytest
