#include "client/desk/last_run.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <type_traits>

#include "agent/secrets/secret_mask.h"
#include "base/crypto.h"
#include "client/connection.h"
#include "client/desk/variables.h"
#include "client/repository.h"
#include "client/rerun.h"
#include "platform/files.h"
#include "platform/system.h"
#include "reports/console.h"
#include "reports/rerun.h"

namespace muster::client {
namespace {

using Fields = std::map<std::string, Strings>;

/// Visits the options that decide what a test's name stands for, and what it needs to pass.
template <class Options, class Visit>
void for_each_remembered(Options& plan, const Visit& visit) {
  visit("targets", plan.targets);
  visit("arguments", plan.arguments);
  visit("filter", plan.filter);
  visit("require", plan.require);
  visit("matrix", plan.matrix);
  visit("env-only", plan.environment_only);
  visit("configurations", plan.configurations);
  visit("files", plan.files);
  visit("isolate", plan.isolate);
  visit("timeout", plan.timeout);
  visit("project", plan.project);
  visit("quarantine", plan.quarantine);
  visit("settings", plan.settings);
  visit("every-agent", plan.every_agent);
  visit("xvfb", plan.xvfb);
  visit("spread", plan.spread);
  visit("env", plan.variables);
  visit("build-configuration", plan.build_configuration);
  visit("framework", plan.target_framework);
  visit("properties", plan.build_properties);
}

Strings words_of(const Strings& list) { return list; }
Strings words_of(const std::string& text) { return text.empty() ? Strings() : Strings{text}; }
Strings words_of(const std::optional<std::string>& text) { return text ? Strings{*text} : Strings(); }
Strings words_of(bool flag) { return flag ? Strings{"true"} : Strings(); }

template <class Value>
void take_unstated(Value& value, const Strings& words) {
  if (words.empty() || !words_of(value).empty()) return;
  if constexpr (std::is_same_v<Value, Strings>) {
    value = words;
  } else if constexpr (std::is_same_v<Value, bool>) {
    value = true;
  } else {
    value = words.front();
  }
}

void make_absolute(std::string& path) {
  if (!path.empty()) path = fs::absolute(path).string();
}

void make_paths_absolute(PlanOptions& plan) {
  for (std::string& pattern : plan.files) make_absolute(pattern);
  make_absolute(plan.settings);
}

fs::path last_command_file() {
  const std::string repository = repository_of(fs::current_path()).top.string();
  return platform::muster_home() / "last-commands" / sha256(repository).substr(0, 16);
}

std::string controller_address() {
  const std::optional<Token> token = remembered_token();
  return token ? token->address : "";
}

Fields read_last_command() {
  const fs::path file = last_command_file();
  Fields fields;
  for (const std::string& line : fs::exists(file) ? split(read_file(file), '\n') : Strings()) {
    if (const std::size_t space = line.find(' '); space != std::string::npos)
      fields[line.substr(0, space)].push_back(percent_decode(line.substr(space + 1)));
  }
  if (!fields.contains("run") || !fields.contains("folder"))
    throw InputError("there has been no run here yet", "leave out --failed");
  return fields;
}

void take_place(RunOptions& options, Fields& fields) {
  options.remote |= fields.contains("controller") && !options.jobs && options.attributes.empty();
  if (options.remote) return;
  take_unstated(options.attributes, fields["attributes"]);
  if (const std::optional<double> jobs = parse_number(join(fields["jobs"], "")); jobs && !options.jobs)
    options.jobs = static_cast<std::uint32_t>(*jobs);
}

}  // namespace

void remember_run(const std::string& run, const PlanOptions& plan, const RunOptions& options) {
  try {
    std::string text;
    const SecretMask secrets(read_secrets(options.secrets));
    const auto add_plain = [&](const char* key, const Strings& words) {
      for (const std::string& word : words) text += fmt::format("{} {}\n", key, percent_encode(word));
    };
    add_plain("run", {run});
    add_plain("folder", {fs::current_path().string()});
    if (options.remote) add_plain("controller", {controller_address()});
    if (options.jobs) add_plain("jobs", {std::to_string(*options.jobs)});
    add_plain("attributes", options.attributes);
    add_plain("secrets", options.secrets);
    PlanOptions asked = plan;
    make_paths_absolute(asked);
    for_each_remembered(asked, [&](const char* key, const auto& value) {
      for (const std::string& word : words_of(value)) add_plain(key, {secrets.hide(word)});
    });
    const fs::path file = last_command_file();
    platform::create_private_folder(file.parent_path());
    write_file(file, text);
  } catch (const std::exception& error) {
    print_error_text(fmt::format("note: --failed will not know of this run: {}", error.what()));
  }
}

std::vector<NamedTest> recall_failures(PlanOptions& plan, RunOptions& options) {
  Fields fields = read_last_command();
  const bool was_remote = fields.contains("controller");
  if (was_remote && remembered_token() && fields["controller"].front() != controller_address()) {
    throw InputError(
        fmt::format("the last run went to {}, and your token is for another controller", fields["controller"].front()),
        "leave out --failed");
  }
  Connection connection(was_remote);
  RunView view;
  Plan last = recall(connection, fields["run"].front(), view);
  narrow_to_failures(last, view);

  take_place(options, fields);
  take_unstated(options.secrets, fields["secrets"]);
  if (const Strings filter = words_of(plan.filter); !filter.empty() && filter != fields["filter"])
    throw InputError("--failed runs all of the last run's failures", "leave out --filter");
  if (plan.targets.empty()) {
    make_paths_absolute(plan);
    for (std::string& report : options.reports) make_absolute(report);
    make_absolute(options.artifacts);
    fs::current_path(fields["folder"].front());
  }
  // Later ones win, so one more variable does not take the others away.
  const Strings own_variables = std::exchange(plan.variables, {});
  const SecretMask secrets(read_secrets(options.secrets));
  for_each_remembered(plan, [&](const char* key, auto& value) {
    for (std::string& word : fields[key]) word = secrets.reveal(word);
    take_unstated(value, fields[key]);
  });
  plan.variables.insert(plan.variables.end(), own_variables.begin(), own_variables.end());
  return std::move(last.only);
}

void keep_failures(Plan& plan, std::vector<NamedTest> failures, bool has_own_targets) {
  std::erase_if(failures, [&](const NamedTest& test) {
    const auto has_it = [&](const Suite& suite) {
      return std::ranges::any_of(suite.configurations, [&](const Configuration& configuration) {
        return test.is_in(suite.name, configuration.values) || (plan.every_agent && test.source == suite.name);
      });
    };
    if (std::ranges::any_of(plan.suites, has_it)) return false;
    if (has_own_targets) return true;
    throw InputError(fmt::format("the last run failed in {}, which this one does not have in that form", test.source),
                     "leave out --failed");
  });
  if (failures.empty()) throw Error("no test of these targets failed in the last run", {}, ExitCode::no_tests);
  const std::uint32_t repeat = plan.repeat;
  narrow(plan, std::move(failures));
  plan.repeat = repeat;
}

}  // namespace muster::client
