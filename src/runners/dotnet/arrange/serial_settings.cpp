#include "runners/dotnet/arrange/serial_settings.h"

#include <fmt/core.h>

#include <array>

#include "formats/nesting.h"
#include "runners/dotnet/protocols/json_fields.h"

namespace muster::dotnet {
namespace {

struct Setting {
  TestFramework framework;  ///< `other` for one that all of them read.
  const char* path;
  const char* value;
};

constexpr std::array run_settings{
    Setting{TestFramework::other, "RunConfiguration.DisableParallelization", "true"},
    Setting{TestFramework::mstest, "MSTest.Parallelize.Workers", "1"},
    Setting{TestFramework::nunit, "NUnit.NumberOfTestWorkers", "0"},
    Setting{TestFramework::nunit, "NUnit.NumberOfTestWorkers", "1"},
    Setting{TestFramework::xunit, "xUnit.ParallelizeTestCollections", "false"},
    Setting{TestFramework::xunit, "xUnit.ParallelMode", "none"},
    Setting{TestFramework::xunit, "xUnit.MaxParallelThreads", "1"},
};

constexpr std::array json_settings{
    Setting{TestFramework::mstest, "mstest.parallelism.enabled", "false"},
    Setting{TestFramework::mstest, "mstest.parallelism.workers", "1"},
    Setting{TestFramework::xunit, "xunit.parallelizeTestCollections", "false"},
    Setting{TestFramework::xunit, "xunit.parallelMode", "none"},
    Setting{TestFramework::xunit, "xunit.maxParallelThreads", "1"},
};

/// The frameworks ignore the case of keys.
std::string value_at(const Json& root, std::string_view path) {
  const Json* node = &root;
  for (const std::string& key : split(path, '.')) {
    const Json* child = nullptr;
    for (const auto& item : node->items()) {
      if (equal_ignoring_case(item.key(), key)) child = &item.value();
    }
    if (child == nullptr) return {};
    node = child;
  }
  return as_text(*node);
}

}  // namespace

std::string setting_against_parallelism(const SuiteSetup& setup) {
  const TestModule& module = setup.module;
  for (const auto& [framework, path, value] : run_settings) {
    const bool applies = framework == TestFramework::other || framework == module.framework;
    if (applies && equal_ignoring_case(setup.settings.get(path), value)) {
      return fmt::format("the run settings set {} to {}", path, value);
    }
  }
  const fs::path own_xunit_file = module.beside(".xunit.runner.json");
  const fs::path xunit_file = fs::exists(own_xunit_file) ? own_xunit_file : module.folder() / "xunit.runner.json";
  for (const fs::path& file : {xunit_file, module.beside(".testconfig.json")}) {
    if (!fs::exists(file)) continue;
    const std::string text = read_file(file);
    check_json_nesting(text, file.string());
    Json root = Json::parse(text, nullptr, false, true);
    if (root.is_discarded()) return fmt::format("{} is not JSON that Muster can read", file.filename().string());
    if (file == xunit_file) root = Json{{"xunit", root}};
    for (const auto& [framework, path, value] : json_settings) {
      if (framework == module.framework && equal_ignoring_case(value_at(root, path), value)) {
        return fmt::format("{} sets {} to {}", file.filename().string(), split(path, '.').back(), value);
      }
    }
  }
  return {};
}

}  // namespace muster::dotnet
