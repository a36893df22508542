#include "client/desk/variables.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/secrets/report_mask.h"
#include "base/error.h"
#include "platform/system.h"

namespace muster::client {

namespace {

void refuse_credential(const std::string& name) {
  if (name != "MUSTER_TOKEN" && name != "MUSTER_DATABASE") return;
  throw InputError(fmt::format("{} would be stored with the run", name), fmt::format("write --secret {}", name));
}

}  // namespace

StringMap read_variables(const Strings& assignments) {
  const StringMap own = assignments.empty() ? StringMap() : platform::environment();
  StringMap variables;
  for (const std::string& assignment : assignments) {
    const std::size_t equals = assignment.find('=');
    const std::string name = assignment.substr(0, equals);
    if (name.empty()) throw InputError("--env needs the name of a variable", "write --env NAME or --env NAME=VALUE");
    refuse_credential(name);
    if (equals == std::string::npos && !own.contains(name) && !platform::variable(name)) {
      throw InputError(fmt::format("--env names {}, which is not set", name),
                       fmt::format("set it, or write --env {}=VALUE", name));
    }
    variables[name] =
        equals == std::string::npos ? platform::variable(name).value_or("") : assignment.substr(equals + 1);
  }
  return variables;
}

void set_variables(Plan& plan, const StringMap& variables) {
  for (Suite& suite : plan.suites) {
    for (const auto& [name, value] : variables) suite.environment[name] = value;
  }
}

StringMap read_secrets(const Strings& names) {
  StringMap secrets;
  for (const std::string& name : names) {
    if (contains(name, "=")) {
      throw InputError("a secret is given by its name alone, since others can read a command line",
                       "set the variable, and write --secret NAME");
    }
    const std::optional<std::string> value = platform::variable(name);
    if (!value) throw InputError(fmt::format("the secret {} is not set, or is empty", name), "set that variable");
    secrets[name] = *value;
  }
  return secrets;
}

void declare_secrets(Plan& plan, const StringMap& secrets) {
  plan.secrets.clear();
  for (const auto& [name, value] : secrets) {
    plan.secrets.push_back(name);
    for (Suite& suite : plan.suites) suite.environment.erase(name);
    // It is masked in the names of tests, so such a filter would quietly select others.
    const auto holds_it = [lowered = lower(value)](const std::string& filter) {
      return contains(lower(filter), lowered);
    };
    if (holds_it(plan.filter) || std::ranges::any_of(plan.rules, holds_it, &Rule::filter)) {
      throw InputError(fmt::format("a filter holds the value of the secret {}", name),
                       "change the filter, or hand the variable on with --env");
    }
  }
  if (!secrets.empty()) hide_secrets(plan, SecretMask(secrets));
}

void pass_variables(Suite& suite, const Strings& names) {
  for (const std::string& name : names) {
    refuse_credential(name);
    if (const std::optional<std::string> value = platform::variable(name)) suite.environment.try_emplace(name, *value);
  }
}

const Strings& variables_that_travel() {
  static const Strings names{"ASAN_OPTIONS",
                             "ASPNETCORE_ENVIRONMENT",
                             "CI",
                             "DJANGO_CONFIGURATION",
                             "DJANGO_SETTINGS_MODULE",
                             "DOTNET_ENVIRONMENT",
                             "GODEBUG",
                             "GORACE",
                             "LSAN_OPTIONS",
                             "NODE_ENV",
                             "PYTEST_ADDOPTS",
                             "PYTEST_DISABLE_PLUGIN_AUTOLOAD",
                             "PYTEST_PLUGINS",
                             "PYTHONDEVMODE",
                             "PYTHONHASHSEED",
                             "PYTHONWARNINGS",
                             "RUST_BACKTRACE",
                             "RUST_MIN_STACK",
                             "TSAN_OPTIONS",
                             "TZ",
                             "UBSAN_OPTIONS"};
  return names;
}

}  // namespace muster::client
