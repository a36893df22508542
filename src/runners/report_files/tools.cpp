#include "runners/report_files/tools.h"

#include <algorithm>
#include <array>

#include "platform/secrets.h"
#include "runners/tool_versions.h"

namespace muster::report_files {
namespace {

constexpr const char* node_option = "node_version";
constexpr const char* program_option = "needed program";  // The client sets it for the agent.

/// "22", or empty.
std::string node_version(Launcher& launcher, const StringMap& environment) {
  const std::string answer = ask_tool(launcher, {{"node", "--version"}, {}, environment});
  return answer.starts_with('v') ? answer.substr(1, answer.find('.') - 1) : "";
}

}  // namespace

void ask_for_tools(Suite& suite, Launcher& launcher) {
  const StringMap environment = platform::environment_at_desk();
  const std::string program = first_program(suite.arguments);
  if (!contains(program, "/") && launcher.find_program(program, environment)) suite.options[program_option] = program;
  constexpr std::array<std::string_view, 5> of_node{"node", "npx", "npm", "pnpm", "yarn"};
  const bool uses_node = std::ranges::count(of_node, program) > 0 || contains(program, "node_modules");
  if (uses_node) ask_for_node(suite, launcher);
}

void ask_for_node(Suite& suite, Launcher& launcher) {
  if (suite.options.contains(node_option) || chooses_by_attribute(suite, "node")) return;
  if (std::string version = node_version(launcher, platform::environment_at_desk()); !version.empty())
    suite.options[node_option] = std::move(version);
}

void check_tools(const Suite& suite, Launcher& launcher, const StringMap& environment) {
  if (const std::string wanted = wanted_version(suite, node_option); !wanted.empty()) {
    const std::string found = node_version(launcher, environment);
    if (found != wanted) throw wrong_version("Node.js", wanted, found);
  }
  const auto program = suite.options.find(program_option);
  if (program != suite.options.end() && !launcher.find_program(program->second, environment))
    throw Error("cannot start " + program->second + ": no such program in PATH");
}

}  // namespace muster::report_files
