#include "runners/command/tools.h"

#include <fmt/core.h>

#include <set>

#include "platform/secrets.h"
#include "runners/tool_versions.h"

namespace muster::command {
namespace {

constexpr const char* programs_option = "needed programs";  // The client sets it for the agent.

}  // namespace

void ask_for_tools(Suite& suite, Launcher& launcher) {
  std::set<std::string> programs;
  for (const TestCase& test : suite.tests) programs.insert(first_program(split(test.selector, '\0')));
  const StringMap environment = platform::environment_at_desk();
  std::erase_if(programs, [&](const std::string& program) {
    return program.empty() || contains(program, "/") || !launcher.find_program(program, environment);
  });
  if (!programs.empty()) suite.options[programs_option] = join({programs.begin(), programs.end()}, "\n");
}

DeskTools find_tools(const Suite& suite, Launcher& launcher, const StringMap& environment) {
  DeskTools tools;
  if (!suite.options.contains(programs_option)) return tools;
  for (const std::string& program : split(suite.options.at(programs_option), '\n')) {
    if (launcher.find_program(program, environment)) continue;
    for (const char* words : {"cannot start {}:", " {}: not found", " {}: command not found"})
      tools.lacks[fmt::format(fmt::runtime(words), program)] = "the program " + program;
  }
  return tools;
}

}  // namespace muster::command
