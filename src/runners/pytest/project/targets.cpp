#include "runners/pytest/project/targets.h"

#include <algorithm>

#include "runners/pytest/project/project.h"

namespace muster::pytest {
namespace {

/// One a line, with the client's paths. Absent if the suite's target says all.
constexpr const char* targets_option = "paths and node ids";

Strings targets_of(const Suite& suite) {
  const auto found = suite.options.find(targets_option);
  return found == suite.options.end() ? Strings{suite.target} : split(found->second, '\n');
}

StringMap without_targets(StringMap options) {
  options.erase(targets_option);
  return options;
}

}  // namespace

void select_node(Suite& suite, const std::string& node) { suite.options[targets_option] = suite.target + node; }

bool join_sessions(Suite& suite, const Suite& other) {
  if (without_targets(suite.options) != without_targets(other.options)) return false;
  if (project_root(suite.target) != project_root(other.target)) return false;
  Strings targets = targets_of(suite);
  for (std::string& target : targets_of(other)) {
    if (std::ranges::count(targets, target) == 0) targets.push_back(std::move(target));
  }
  if (targets != Strings{suite.target}) suite.options[targets_option] = join(targets, "\n");
  return true;
}

std::vector<fs::path> paths_of(const Suite& suite) {
  std::vector<fs::path> paths;
  for (const std::string& target : targets_of(suite)) paths.emplace_back(target.substr(0, target.find("::")));
  return paths;
}

Strings path_arguments(const Suite& suite, const PathMap& paths) {
  if (!suite.options.contains(targets_option)) {
    return fs::path(suite.target) == fs::path(suite.directory) ? Strings() : Strings{suite.target};
  }
  Strings arguments = targets_of(suite);
  for (std::string& argument : arguments) {
    const std::size_t node = std::min(argument.find("::"), argument.size());
    argument = paths.locate(argument.substr(0, node)).string() + paths.rewrite(argument.substr(node));
  }
  return arguments;
}

}  // namespace muster::pytest
