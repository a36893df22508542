#include "runners/dotnet/arrange/parallelism.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "runners/dotnet/build/json_config.h"

namespace muster::dotnet {
namespace {

constexpr double most_threads = 4096;

struct Setting {
  TestFramework framework;  ///< `other` for one that all of them read.
  const char* path;
  const char* serial_value;
  bool counts_threads = false;
};

constexpr std::array run_settings{
    Setting{TestFramework::other, "RunConfiguration.DisableParallelization", "true"},
    Setting{TestFramework::mstest, "MSTest.Parallelize.Workers", "1", true},
    Setting{TestFramework::nunit, "NUnit.NumberOfTestWorkers", "0"},
    Setting{TestFramework::nunit, "NUnit.NumberOfTestWorkers", "1", true},
    Setting{TestFramework::xunit, "xUnit.ParallelizeTestCollections", "false"},
    Setting{TestFramework::xunit, "xUnit.ParallelMode", "none"},
    Setting{TestFramework::xunit, "xUnit.MaxParallelThreads", "1", true},
};

constexpr std::array json_settings{
    Setting{TestFramework::mstest, "mstest.parallelism.enabled", "false"},
    Setting{TestFramework::mstest, "mstest.parallelism.workers", "1", true},
    Setting{TestFramework::xunit, "xunit.parallelizeTestCollections", "false"},
    Setting{TestFramework::xunit, "xunit.parallelMode", "none"},
    Setting{TestFramework::xunit, "xunit.maxParallelThreads", "1", true},
};

/// Whatever is no plain count, such as -1, "unlimited" or "2x", depends on the cores.
unsigned threads_in(const std::string& text) {
  const double count = parse_number(text).value_or(0);
  return count >= 1 && count <= most_threads ? static_cast<unsigned>(count) : Parallelism::one_for_each_core;
}

Parallelism read_attributes(const TestModule& module) {
  const auto uses = [&](std::string_view ending) {
    return std::ranges::any_of(module.assembly.attributes_used,
                               [&](const auto& type) { return type.ends_with(ending); });
  };
  Parallelism declared;
  if (module.framework == TestFramework::xunit || module.framework == TestFramework::tunit ||
      uses(".ParallelizeAttribute") || uses(".ParallelizableAttribute")) {
    declared.threads = Parallelism::one_for_each_core;
  }
  declared.within_classes = module.framework != TestFramework::xunit || uses("Xunit.v3.ParallelizationAttribute") ||
                            uses("Xunit.TestFrameworkAttribute");
  for (const Attribute& attribute : module.assembly.attributes) {
    if (declared.threads == 1) break;
    for (const char* name : {"Workers", "MaxParallelThreads", "MaxThreads"}) {
      if (attribute.named.contains(name)) declared.threads = threads_in(attribute.value_of(name));
    }
    if (attribute.type.name.ends_with(".LevelOfParallelismAttribute") && !attribute.numbers.empty()) {
      declared.threads = threads_in(std::to_string(attribute.numbers.front()));
    }
  }
  return declared;
}

void apply(const Setting& setting, const std::string& value, const std::string& source, Parallelism& declared) {
  if (value.empty()) return;
  // NUnit's workers have nothing to do unless an attribute lets tests run side by side.
  const bool may_be_parallel = setting.framework != TestFramework::nunit || declared.threads != 1;
  if (setting.counts_threads && may_be_parallel) declared.threads = threads_in(value);
  if (equal_ignoring_case(value, setting.serial_value) && declared.turned_off_by.empty()) {
    declared.turned_off_by = fmt::format("{} to {}", source, setting.serial_value);
  }
}

}  // namespace

Parallelism declared_parallelism(const SuiteSetup& setup) {
  const TestModule& module = setup.module;
  Parallelism declared = read_attributes(module);
  const fs::path own_xunit_file = module.beside(".xunit.runner.json");
  const fs::path xunit_file = fs::exists(own_xunit_file) ? own_xunit_file : module.folder() / "xunit.runner.json";
  for (const fs::path& file : {xunit_file, module.beside(".testconfig.json")}) {
    JsonConfig root = read_json_config(file);
    if (root.is_discarded()) {
      declared.turned_off_by = fmt::format("{} is not JSON that Muster can read", file.filename().string());
      continue;
    }
    if (file == xunit_file) root = JsonConfig{{"xunit", root}};
    for (const Setting& setting : json_settings) {
      if (setting.framework != module.framework) continue;
      const std::string source = fmt::format("{} sets {}", file.filename().string(), split(setting.path, '.').back());
      apply(setting, value_at(root, setting.path), source, declared);
    }
    declared.within_classes |= equal_ignoring_case(value_at(root, "xunit.parallelMode"), "all");
  }
  for (const Setting& setting : run_settings) {
    if (setting.framework != TestFramework::other && setting.framework != module.framework) continue;
    apply(setting, setup.settings.get(setting.path), fmt::format("the run settings set {}", setting.path), declared);
  }
  if (!declared.turned_off_by.empty()) declared.threads = 1;
  if (module.framework != TestFramework::xunit) declared.within_classes = declared.threads != 1;
  return declared;
}

}  // namespace muster::dotnet
