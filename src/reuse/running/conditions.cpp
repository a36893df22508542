#include "reuse/running/conditions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "files/glob.h"
#include "platform/tracing.h"
#include "runners/pytest/project/targets.h"

namespace muster::reuse {
namespace {

// Those that differ with each terminal, session or CI job. docs/changed.md lists them.
constexpr auto passing_variables = std::to_array<std::string_view>({"_",
                                                                    "PWD",
                                                                    "OLDPWD",
                                                                    "SHLVL",
                                                                    "HOSTNAME",
                                                                    "TMPDIR",
                                                                    "TERM",
                                                                    "TERM_*",
                                                                    "COLORTERM",
                                                                    "COLUMNS",
                                                                    "LINES",
                                                                    "LS_COLORS",
                                                                    "WINDOWID",
                                                                    "DISPLAY",
                                                                    "XAUTHORITY",
                                                                    "GPG_TTY",
                                                                    "SSH_*",
                                                                    "TMUX*",
                                                                    "STY",
                                                                    "VSCODE_*",
                                                                    "KITTY_*",
                                                                    "KONSOLE_*",
                                                                    "GNOME_TERMINAL_*",
                                                                    "WT_SESSION",
                                                                    "WSL_INTEROP",
                                                                    "XDG_SESSION_*",
                                                                    "DBUS_SESSION_BUS_ADDRESS",
                                                                    "INVOCATION_ID",
                                                                    "JOURNAL_STREAM",
                                                                    "SYSTEMD_EXEC_PID",
                                                                    "MUSTER_AGENT",
                                                                    "MUSTER_ARTIFACTS",
                                                                    "MUSTER_ATTEMPT",
                                                                    "MUSTER_HOME",
                                                                    "MUSTER_RECORDS_KEY",
                                                                    "MUSTER_SLOT",
                                                                    "MUSTER_TOKEN"});

// Each service's, left out only in its jobs, since some of these names are common elsewhere.
struct JobVariables {
  const char* marker;
  std::string_view patterns;
};

constexpr auto job_variables = std::to_array<JobVariables>({
    {"GITHUB_ACTIONS", "GITHUB_* RUNNER_* ACTIONS_*"},
    {"GITLAB_CI", "CI_* GITLAB_*"},
    {"TF_BUILD", "BUILD_* SYSTEM_* AGENT_* VSTS_* ENDPOINT_URL_*"},
    {"JENKINS_URL", "BUILD_* JOB_* RUN_*_URL GIT_* CHANGE_* BRANCH_NAME NODE_NAME EXECUTOR_NUMBER WORKSPACE* *_COOKIE"},
    {"BUILDKITE", "BUILDKITE_*"},
    {"CIRCLECI", "CIRCLE_*"},
    {"TEAMCITY_VERSION", "BUILD_* TEAMCITY_*"},
});

Strings patterns_left_out(const StringMap& environment) {
  Strings patterns(passing_variables.begin(), passing_variables.end());
  for (const JobVariables& service : job_variables) {
    if (environment.contains(service.marker))
      std::ranges::move(split(service.patterns, ' '), std::back_inserter(patterns));
  }
  return patterns;
}

bool marks_a_service(const std::string& name) {
  return std::ranges::any_of(job_variables, [&](const JobVariables& service) { return name == service.marker; });
}

}  // namespace

Conditions conditions_of(const Suite& suite, const StringMap& environment, const Places& places,
                         const std::string& hashing_key) {
  StringMap values = platform::machine_facts();
  const Strings left_out = patterns_left_out(environment);
  for (const auto& variable : environment) {
    const auto matches = [&](const std::string& pattern) { return name_matches(pattern, variable.first); };
    // What the plan or the command line sets is meant for the tests.
    if (suite.environment.contains(variable.first) || marks_a_service(variable.first) ||
        std::ranges::none_of(left_out, matches))
      values["the variable " + variable.first] = variable.second;
  }
  values["the target"] = suite.target + '\0' + suite.directory;
  values["the framework's command line"] = join(suite.arguments, std::string(1, '\0'));
  values["the isolation"] = std::to_string(static_cast<int>(suite.isolation));
  for (const auto& [name, value] : suite.options) {
    if (name != pytest::seed_option) values["the setting " + name] = value;
  }
  for (const auto& [name, value] : suite.parameters) values["the parameter " + name] = value;

  Conditions conditions;
  for (const auto& [name, value] : values)
    conditions.digests[name] = keyed_hash(hashing_key, name + '\0' + places.without_project(value));
  return conditions;
}

}  // namespace muster::reuse
