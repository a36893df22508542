#include "agent/run/variables.h"

#include <algorithm>
#include <cctype>

#include "platform/conventions.h"

namespace muster {
namespace {

/// The variables that every suite has, which are those of [run].
StringMap shared_variables(const Plan& plan) {
  StringMap shared = plan.suites.empty() ? StringMap() : plan.suites.front().environment;
  for (const Suite& suite : plan.suites) {
    std::erase_if(shared, [&](const auto& variable) { return std::ranges::count(suite.environment, variable) == 0; });
  }
  return shared;
}

std::string variable_for(const std::string& key) {
  std::string name = upper(key);
  std::ranges::replace_if(name, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; }, '_');
  return "MUSTER_CONFIG_" + name;
}

}  // namespace

void overlay(StringMap& variables, const StringMap& more) {
  for (const auto& [name, value] : more) variables[name] = value;
}

StringMap run_variables(const AgentRun& run, RunFiles& files, const StringMap& values) {
  StringMap variables = shared_variables(run.plan);
  for (auto& [name, value] : variables) value = files.paths().rewrite(value);
  overlay(variables, values);
  variables["MUSTER_AGENT"] = run.agent.name;
  variables["PWD"] = files.project_folder().string();
  // As Visual Studio calls it.
  if (!run.plan.suites.empty()) variables["DeploymentDirectory"] = files.directory_of(run.plan.suites.front()).string();
  return variables;
}

StringMap suite_variables(const AgentContext& agent, const Suite& localised, const StringMap& configuration) {
  StringMap variables = agent.environment;
  variables["PWD"] = localised.directory;
  overlay(variables, localised.environment);
  for (const auto& [key, value] : configuration) variables[variable_for(key)] = value;
  variables["MUSTER_AGENT"] = agent.name;
  platform::prefer_library_folders(variables, localised.library_folders);
  return variables;
}

}  // namespace muster
