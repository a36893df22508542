#include "runners/dotnet/build/test_module.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "platform/files.h"

namespace muster::dotnet {
namespace {

Strings adapters_in(const fs::path& folder) {
  Strings adapters;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (is_adapter(entry.path())) adapters.push_back(entry.path().string());
  }
  std::ranges::sort(adapters);
  return adapters;
}

/// "Microsoft.NETCore.App 8.0.0", from the launcher's line "Framework: 'Microsoft.NETCore.App', version '8.0.0'".
/// Empty if there is no such line.
std::string framework_asked_for(std::string_view output) {
  const std::size_t start = output.find("Framework: '");
  if (start == std::string_view::npos) return {};
  const Strings parts = split(output.substr(start), '\'');
  return parts.size() > 3 ? parts[1] + " " + parts[3] : "";
}

bool needs_net_framework(const TestModule& module) { return module.target_framework().starts_with(".NETFramework"); }

}  // namespace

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
  if (!is_program) return uses_framework && needs_net_framework(module) && !adapters_in(module.folder()).empty();
  return uses_framework || module.assembly.references.contains("Microsoft.Testing.Platform") ||
         fs::exists(module.folder() / "testhost.dll");
}

TestModule open_module(const fs::path& file, bool has_run_settings) {
  TestModule module{.file = file, .assembly = read_assembly(file), .adapters = adapters_in(file.parent_path())};
  module.framework = framework_of(module.assembly);
  const std::string name = file.string();
  if (needs_net_framework(module)) {
    throw InputError(name + " is built for .NET Framework, which Muster cannot run",
                     "choose a newer target of its project with `framework = \"net8.0\"` in the [[suite]]");
  }
  if (!fs::exists(module.beside(".runtimeconfig.json"))) {
    throw InputError(fmt::format("{} is not a test assembly: there is no {}.runtimeconfig.json beside it", name,
                                 file.stem().string()),
                     "name a test project's own assembly, in its output folder");
  }

  const bool has_test_host = fs::exists(module.folder() / "testhost.dll") && !module.adapters.empty();
  // In server mode NUnit's runner does not find the tests that it is asked for, and MSTest 3 names no classes.
  const bool is_mstest_3 = module.assembly.references.contains("Microsoft.VisualStudio.TestPlatform.TestFramework");
  if (module.assembly.references.contains("Microsoft.Testing.Platform") && module.framework != TestFramework::nunit) {
    module.protocol = Protocol::testing_platform;
    if (has_test_host && (is_mstest_3 || (has_run_settings && !module.reads_run_settings()))) {
      module.protocol = Protocol::vstest;
    }
  } else if (!has_test_host) {
    throw InputError(fmt::format("{} cannot be run: there is no {} beside it", name,
                                 module.adapters.empty() ? "test adapter" : "testhost.dll"),
                     "its project needs the packages Microsoft.NET.Test.Sdk and its framework's adapter");
  }
  return module;
}

Strings command_line(Launcher& launcher, const TestModule& module, const fs::path& program,
                     const StringMap& environment) {
  const fs::path configuration = module.beside(".runtimeconfig.json");
  const bool carries_runtime = platform::file_holds(configuration, "\"includedFrameworks\"");
  if (carries_runtime && program == module.file) return {module.beside("").string()};

  Strings command{find_dotnet(launcher, environment, module.file.filename().string()).string(), "exec",
                  "--runtimeconfig", configuration.string()};
  if (const fs::path libraries = module.beside(".deps.json"); fs::exists(libraries)) {
    command.insert(command.end(), {"--depsfile", libraries.string()});
  }
  command.push_back(program.string());
  return command;
}

void throw_if_runtime_missing(const TestModule& module, std::string_view output) {
  const std::string wanted = framework_asked_for(output);
  if (wanted.empty()) return;
  throw Error(fmt::format("{} needs the runtime {}, which is not installed", module.file.filename().string(), wanted),
              "install it, or set DOTNET_ROLL_FORWARD=Major to use a newer one");
}

fs::path find_dotnet(Launcher& launcher, const StringMap& environment, const std::string& purpose) {
  if (const auto found = launcher.find_program("dotnet", environment)) return *found;
  if (const auto root = environment.find("DOTNET_ROOT"); root != environment.end()) {
    if (const auto found = launcher.find_program("dotnet", {{"PATH", root->second}})) return *found;
  }
  throw Error(purpose + " needs .NET, and there is no `dotnet` in PATH or DOTNET_ROOT",
              "install .NET, or set DOTNET_ROOT to its folder");
}

}  // namespace muster::dotnet
