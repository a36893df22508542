#include "runners/dotnet/build/test_module.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/error.h"

#include "files/shipping/portable_executable.h"
#include "platform/conventions.h"
#include "platform/files.h"

namespace muster::dotnet {
namespace {

bool is_managed(const fs::path& program) {
  return !PortableExecutable(read_file(program)).directory(PortableExecutable::Directory::dotnet_header).empty();
}

Strings adapters_in(const fs::path& folder) {
  Strings adapters;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_adapter(entry.path())) adapters.push_back(entry.path().string());
  }
  std::ranges::sort(adapters);
  return adapters;
}

/// Looks for the names that make a test or a row explicit, in an attribute or in code.
bool may_have_explicit_tests(const TestModule& module) {
  const auto names_it = [](const fs::path& file) {
    // A named argument starts with its length, and a method's name ends with a zero.
    using namespace std::string_view_literals;
    constexpr std::array names{"\010Explicit"sv, "set_Explicit\0"sv, "WithExplicit\0"sv};
    return std::ranges::any_of(names, [&](std::string_view name) { return platform::file_holds(file, name); });
  };
  return names_it(module.file) || std::ranges::any_of(module.assembly.references, [&](const std::string& name) {
           const fs::path library = module.folder() / (name + ".dll");
           return !name.starts_with("xunit.v3.") && fs::exists(library) &&
                  platform::file_holds(library, "xunit.v3.core") && names_it(library);
         });
}

/// xunit.v3's adapter starts the project's own launcher, which is built for one system.
bool has_launcher(const TestModule& module) {
  return module.needs_net_framework() || fs::exists(module.beside(platform::is_windows ? ".exe" : ""));
}

}  // namespace

bool TestModule::is_debug_build() const {
  constexpr std::uint32_t disable_optimizations = 256;
  return std::ranges::any_of(assembly.attributes, [](const Attribute& attribute) {
    return attribute.type.name == "System.Diagnostics.DebuggableAttribute" && !attribute.numbers.empty() &&
           (attribute.numbers.front() & disable_optimizations) != 0;
  });
}

bool TestModule::reads_run_settings() const {
  return protocol == Protocol::vstest || framework == TestFramework::mstest;
}

std::string TestModule::target_framework() const {
  for (const Attribute& attribute : assembly.attributes) {
    if (attribute.type.name == "System.Runtime.Versioning.TargetFrameworkAttribute" && !attribute.texts.empty())
      return attribute.texts.front();
  }
  return {};
}

bool TestModule::needs_net_framework() const {
  const std::string target = target_framework();
  return target.empty() ? assembly.references.contains("mscorlib") : target.starts_with(".NETFramework");
}

std::string TestModule::title() const {
  const std::string target = target_framework();
  return fmt::format("{} ({})", file.filename().string(), target.empty() ? ".NET Framework" : target);
}

bool is_adapter(const fs::path& file) { return lower(file.filename().string()).ends_with("testadapter.dll"); }

TestFramework framework_of(const Assembly& assembly) {
  const auto uses = [&](const char* name) { return assembly.references.contains(name); };
  if (uses("TUnit.Core")) return TestFramework::tunit;
  if (uses("xunit.core") || uses("xunit.v3.core")) return TestFramework::xunit;
  if (uses("MSTest.TestFramework") || uses("Microsoft.VisualStudio.TestPlatform.TestFramework")) {
    return TestFramework::mstest;
  }
  return uses("nunit.framework") ? TestFramework::nunit : TestFramework::other;
}

std::optional<fs::path> assembly_behind(const fs::path& target) {
  if (!fs::is_regular_file(target)) return std::nullopt;
  const std::string extension = lower(target.extension().string());
  if (extension == ".dll") return target;
  const std::string stem = (extension == ".exe" ? target.parent_path() / target.stem() : target).string();
  if (fs::exists(stem + ".dll") && fs::exists(stem + ".runtimeconfig.json")) return stem + ".dll";
  if (extension == ".exe" && is_managed(target)) return target;
  return std::nullopt;
}

bool holds_tests(const fs::path& file) {
  TestModule module{.file = file};
  const bool is_program = fs::exists(module.beside(".runtimeconfig.json"));
  try {
    module.assembly = read_assembly(file);
  } catch (const InputError&) {
    return is_program;  // Opening it will say what is wrong.
  }
  const bool uses_framework = framework_of(module.assembly) != TestFramework::other;
  const bool is_own_host = module.assembly.references.contains("Microsoft.Testing.Platform");
  if (!is_program) {
    return uses_framework && module.needs_net_framework() &&
           (!adapters_in(module.folder()).empty() ||
            (is_own_host && fs::exists(module.folder() / "Microsoft.Testing.Platform.dll")));
  }
  return uses_framework || is_own_host || fs::exists(module.folder() / "testhost.dll");
}

TestModule open_module(const fs::path& file, bool prefers_vstest) {
  TestModule module{.file = file, .assembly = read_assembly(file), .adapters = adapters_in(file.parent_path())};
  module.framework = framework_of(module.assembly);
  const std::string name = file.string();
  if (!module.needs_net_framework() && !fs::exists(module.beside(".runtimeconfig.json"))) {
    throw InputError(fmt::format("{} is not a test assembly: there is no {}.runtimeconfig.json beside it", name,
                                 file.stem().string()),
                     "name a test project's own assembly, in its output folder");
  }

  const bool has_test_host =
      (module.needs_net_framework() || fs::exists(module.folder() / "testhost.dll")) && !module.adapters.empty();
  // In server mode NUnit's runner does not find the tests that it is asked for, and MSTest 3 names no classes.
  const bool is_mstest_3 = module.assembly.references.contains("Microsoft.VisualStudio.TestPlatform.TestFramework");
  if (module.assembly.references.contains("Microsoft.Testing.Platform") && module.framework != TestFramework::nunit) {
    module.protocol = Protocol::testing_platform;
    if (has_test_host && (is_mstest_3 || (prefers_vstest && !module.reads_run_settings() && has_launcher(module)))) {
      module.protocol = Protocol::vstest;
    } else {
      module.hides_explicit_tests = module.framework == TestFramework::xunit && may_have_explicit_tests(module);
    }
  } else if (!has_test_host) {
    throw InputError(fmt::format("{} cannot be run: there is no {} beside it", name,
                                 module.adapters.empty() ? "test adapter" : "testhost.dll"),
                     "its project needs the packages Microsoft.NET.Test.Sdk and its framework's adapter");
  }
  return module;
}

}  // namespace muster::dotnet
