#include "runners/ctest/command.h"

#include <fmt/core.h>

#include <fstream>
#include "platform/conventions.h"
#include "platform/files.h"
#include "runners/ctest/listing.h"

namespace muster::ctest {
namespace {

/// Applies one "NAME=operation:value" of ENVIRONMENT_MODIFICATION.
void modify(StringMap& environment, const StringMap& original, const std::string& change) {
  const std::size_t equals = change.find('=');
  const std::size_t colon = change.find(':', equals);
  const std::string name = change.substr(0, equals);
  const std::string operation = colon == std::string::npos ? "" : change.substr(equals + 1, colon - equals - 1);
  const std::string value = change.substr(colon + 1);
  if (operation == "set") {
    environment[name] = value;
    return;
  }
  if (operation == "unset" || operation == "reset") {
    environment.erase(name);
    if (operation == "reset" && original.contains(name)) environment[name] = original.at(name);
    return;
  }
  for (const auto& [kind, separator] :
       StringMap{{"string", ""}, {"path_list", platform::path_list_separator}, {"cmake_list", ";"}}) {
    if (operation != kind + "_append" && operation != kind + "_prepend") continue;
    std::string& text = environment[name];
    text = text.empty() ? value
                        : join(operation.ends_with("_append") ? Strings{text, value} : Strings{value, text}, separator);
    return;
  }
  throw Error(fmt::format("\"{}\" in its ENVIRONMENT_MODIFICATION is not NAME=operation:value", change));
}

void set_environment(StringMap& environment, const Entry& entry, const PathMap& paths) {
  // Inherited from an outer test runner, these would make GoogleTest programs run nothing and pass.
  environment.erase("GTEST_TOTAL_SHARDS");
  environment.erase("GTEST_SHARD_INDEX");
  environment["CTEST_INTERACTIVE_DEBUG_MODE"] = "1";
  for (const std::string& setting : entry.list("ENVIRONMENT")) {
    const std::size_t equals = setting.find('=');
    if (equals == std::string::npos) {
      environment.erase(setting);
    } else {
      environment[setting.substr(0, equals)] = paths.rewrite(setting.substr(equals + 1));
    }
  }
  if (!entry.has("ENVIRONMENT_MODIFICATION")) return;
  const StringMap original = environment;
  for (const std::string& change : entry.list("ENVIRONMENT_MODIFICATION")) {
    modify(environment, original, paths.rewrite(change));
  }
}

/// CTest names even `python3` or `cmake` by its path on the client. An agent may keep its own elsewhere.
std::string program_here(const std::string& written, const SuiteContext& context, const Slot& slot) {
  std::string program = context.paths.rewrite(written);
  if (context.paths.in_place() || program != written || platform::is_executable(program)) return program;
  const std::string name = fs::path(program).filename().string();
  if (const std::optional<fs::path> own = slot.launcher.find_program(name, slot.environment)) return own->string();
  throw Unavailable(fmt::format("this agent has no {}, and no {} on its PATH", program, name));
}

/// `cmake -E env` does not say which program it has not found.
void find_wrapped_program(const Entry& entry, const SuiteContext& context, const Slot& slot,
                          platform::Command& command) {
  const Strings& words = entry.command;
  if (context.paths.in_place() || words.size() < 4 || words[1] != "-E" || words[2] != "env") return;
  const auto is_program = [](const std::string& word) { return !word.starts_with('-') && !contains(word, "="); };
  const auto program = std::find_if(words.begin() + 3, words.end(), is_program);
  if (program == words.end()) return;
  if (is_absolute_on_client(*program)) {
    command.arguments[program - words.begin()] = program_here(*program, context, slot);
  } else if (!contains(*program, "/") && !slot.launcher.find_program(*program, command.environment)) {
    throw Error(fmt::format("cannot start {}: no such program in PATH", *program));
  }
}

/// CTest starts a program with execvp, which hands the shell whatever the system cannot start.
bool is_script_without_interpreter(const fs::path& program) {
  constexpr std::size_t bytes_that_tell = 128;
  if (platform::is_windows || !platform::is_executable(program)) return false;
  std::string start(bytes_that_tell, ' ');
  std::ifstream file(program, std::ios::binary);
  file.read(start.data(), bytes_that_tell);
  return file.is_open() && !start.starts_with("#!") && start.find('\0') == std::string::npos;
}

/// A build that fails for another reason would pass for one that is meant to fail.
void check_can_build(const Entry& entry, const SuiteContext& context, const Slot& slot) {
  if (context.paths.in_place() || !entry.has(build_tools_property)) return;
  if (!has_clients_paths(context, slot)) {
    throw Unavailable(entry.name + " builds in the build folder, which is not at its own path on this agent",
                      "allow the agent a mount namespace and keep same_paths on, or leave the test out");
  }
  for (const std::string& tool : entry.list(build_tools_property)) {
    if (!platform::is_executable(slot.launcher.path_outside(tool)))
      throw Unavailable(fmt::format("this agent has no {}, with which {} builds", tool, entry.name));
  }
}

}  // namespace

bool has_clients_paths(const SuiteContext& context, const Slot& slot) {
  return context.paths.in_place() || slot.launcher.paths_inside(context.suite.target) != context.suite.target;
}

platform::Command command_for(const Entry& entry, const SuiteContext& context, const Slot& slot) {
  if (entry.command.empty()) throw Error("CTest did not find its program; build it first");
  check_can_build(entry, context, slot);
  platform::Command command{.directory = context.suite.target, .environment = slot.environment};
  if (entry.has("WORKING_DIRECTORY"))
    command.directory /= context.paths.rewrite(entry.list("WORKING_DIRECTORY").front());
  if (!fs::is_directory(command.directory)) {
    throw Error("its WORKING_DIRECTORY " + command.directory.string() + " does not exist");
  }
  for (const std::string& file : entry.list("REQUIRED_FILES")) {
    if (!fs::exists(command.directory / context.paths.rewrite(file))) {
      throw Error(file + ", one of its REQUIRED_FILES, does not exist");
    }
  }
  command.environment["PWD"] = command.directory.string();
  if (const auto configuration = option_value(context.suite.arguments, {"-C", "--build-config"})) {
    command.environment["CMAKE_CONFIG_TYPE"] = *configuration;
  }
  set_environment(command.environment, entry, context.paths);
  for (const std::string& word : entry.command) command.arguments.push_back(context.paths.rewrite(word));
  command.arguments.front() = program_here(entry.command.front(), context, slot);
  find_wrapped_program(entry, context, slot, command);
  if (is_script_without_interpreter(command.directory / command.arguments.front()))
    command.arguments.insert(command.arguments.begin(), "/bin/sh");
  return command;
}

}  // namespace muster::ctest
