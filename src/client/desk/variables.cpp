#include "client/desk/variables.h"

#include "platform/system.h"

namespace muster::client {

void pass_variables(Suite& suite, const Strings& names) {
  for (const std::string& name : names) {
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
                             "LSAN_OPTIONS",
                             "NODE_ENV",
                             "PYTEST_ADDOPTS",
                             "PYTEST_DISABLE_PLUGIN_AUTOLOAD",
                             "PYTEST_PLUGINS",
                             "PYTHONDEVMODE",
                             "PYTHONHASHSEED",
                             "PYTHONWARNINGS",
                             "TSAN_OPTIONS",
                             "TZ",
                             "UBSAN_OPTIONS"};
  return names;
}

}  // namespace muster::client
