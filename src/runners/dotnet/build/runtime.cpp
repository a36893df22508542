#include "runners/dotnet/build/runtime.h"

#include <fmt/core.h>

#include <algorithm>

#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/system.h"
#include "runners/runner.h"

namespace muster::dotnet {
namespace {

constexpr const char* framework_hosts = "TestHostNetFramework";

/// "Microsoft.NETCore.App 8.0.0", from the launcher's line "Framework: 'Microsoft.NETCore.App', version '8.0.0'".
/// Empty if there is no such line.
std::string framework_asked_for(std::string_view output) {
  const std::size_t start = output.find("Framework: '");
  if (start == std::string_view::npos) return {};
  const Strings parts = split(output.substr(start), '\'');
  return parts.size() > 3 ? parts[1] + " " + parts[3] : "";
}

std::string own_architecture() {
  const std::string machine = platform::architecture();
  if (machine == "x86_64") return "x64";
  return machine == "aarch64" ? "arm64" : machine;
}

std::string variable_in(const StringMap& environment, std::string_view name) {
  const auto found =
      std::ranges::find_if(environment, [&](const auto& entry) { return equal_ignoring_case(entry.first, name); });
  return found != environment.end() ? found->second : "";
}

std::vector<double> version_numbers(const fs::path& folder) {
  std::vector<double> numbers;
  for (const std::string& part : split(split(folder.filename().string(), '-').front(), '.'))
    numbers.push_back(parse_number(part).value_or(0));
  return numbers;
}

/// In the places where VSTest looks for it.
fs::path find_dotnet_for(Launcher& launcher, const std::string& architecture, const StringMap& environment,
                         const std::string& purpose) {
  if (architecture.empty() || architecture == own_architecture()) return find_dotnet(launcher, environment, purpose);
  const std::string variable = "DOTNET_ROOT_" + upper(architecture);
  Strings folders{variable_in(environment, variable)};
  if (architecture == "x86" && platform::is_windows) {
    folders.push_back(variable_in(environment, "DOTNET_ROOT(x86)"));
    folders.push_back(variable_in(environment, "ProgramFiles(x86)") + "\\dotnet");
  }
  if (architecture == "x64" && platform::is_windows)
    folders.push_back(variable_in(environment, "ProgramFiles") + "\\dotnet\\x64");
  for (const std::string& folder : folders) {
    if (folder.empty()) continue;
    if (const auto found = launcher.find_program("dotnet", {{"PATH", folder}})) return *found;
  }
  throw Unavailable(
      fmt::format("{} needs .NET for {}, which is not installed", purpose, architecture),
      fmt::format("install it and set {}, or change the project's PlatformTarget or the settings' TargetPlatform",
                  variable));
}

/// VSTest has a host for each version from 4.7 on, because a host's own version decides how the runtime behaves.
fs::path framework_host(Launcher& launcher, const TestModule& module, const std::string& architecture,
                        const StringMap& environment) {
  const fs::path folder = find_in_sdk(launcher, environment, framework_hosts, module.title());
  const std::string wanted = architecture.empty() ? own_architecture() : architecture;
  const std::string ending = wanted == "x64" ? ".exe" : fmt::format(".{}.exe", wanted);
  const std::string target = module.target_framework();
  const std::string version = replace_all(split(target.substr(target.find("=v") + 2), ',').front(), ".", "");
  const fs::path own = folder / fmt::format("testhost.net{}{}", version, ending);
  return fs::exists(own) ? own : folder / ("testhost" + ending);
}

/// A self-contained assembly brings the runtime of one system.
void throw_unless_own_runtime_fits(const TestModule& module) {
  if (fs::exists(module.folder() / (platform::is_windows ? "hostpolicy.dll" : "libhostpolicy.so"))) return;
  throw Unavailable(module.title() + " is self-contained, and built for another system",
                    "run it on an agent of that system, or build it with another RuntimeIdentifier");
}

Strings framework_command_line(Launcher& launcher, const TestModule& module, const std::string& architecture,
                               const StringMap& environment) {
  Strings words;
  if (!platform::is_windows) {
    const std::optional<fs::path> mono = launcher.find_program("mono", environment);
    if (!mono) {
      throw Unavailable(module.title() + " needs Windows or Mono, and there is no `mono` in PATH",
                        "install Mono, use a Windows agent, or choose another target framework with -f");
    }
    words.push_back(mono->string());
  }
  const bool is_own_host = module.protocol == Protocol::testing_platform;
  words.push_back((is_own_host ? module.file : framework_host(launcher, module, architecture, environment)).string());
  return words;
}

}  // namespace

Strings host_command_line(Launcher& launcher, const TestModule& module, const std::string& architecture,
                          const StringMap& environment) {
  if (module.needs_net_framework()) return framework_command_line(launcher, module, architecture, environment);
  const bool is_own_host = module.protocol == Protocol::testing_platform;
  const fs::path configuration = module.beside(".runtimeconfig.json");
  if (platform::file_holds(configuration, "\"includedFrameworks\"")) {
    throw_unless_own_runtime_fits(module);
    if (is_own_host) return {module.beside("").string()};
  }

  Strings words{find_dotnet_for(launcher, architecture, environment, module.file.filename().string()).string(), "exec",
                "--runtimeconfig", configuration.string()};
  if (const fs::path libraries = module.beside(".deps.json"); fs::exists(libraries)) {
    words.insert(words.end(), {"--depsfile", libraries.string()});
  }
  words.push_back((is_own_host ? module.file : module.folder() / "testhost.dll").string());
  return words;
}

void point_to_dotnet(const fs::path& program, const std::string& architecture, StringMap& environment) {
  if (program.stem() != "dotnet") return;
  const fs::path real = fs::weakly_canonical(program);
  // It may be only a script that starts the real one.
  if (!fs::exists(real.parent_path() / "host" / "fxr")) return;
  environment.try_emplace("DOTNET_HOST_PATH", real.string());
  if (environment.contains("DOTNET_ROOT")) return;
  environment.try_emplace("DOTNET_ROOT_" + upper(architecture.empty() ? own_architecture() : architecture),
                          real.parent_path().string());
}

void throw_if_runtime_missing(const TestModule& module, std::string_view output) {
  const std::string wanted = framework_asked_for(output);
  if (wanted.empty()) return;
  throw Unavailable(
      fmt::format("{} needs the runtime {}, which is not installed", module.file.filename().string(), wanted),
      "install it, set DOTNET_ROLL_FORWARD=Major to use a newer one, or choose another target framework with -f");
}

fs::path find_dotnet(Launcher& launcher, const StringMap& environment, const std::string& purpose) {
  if (const auto found = launcher.find_program("dotnet", environment)) return *found;
  if (const auto root = environment.find("DOTNET_ROOT"); root != environment.end()) {
    if (const auto found = launcher.find_program("dotnet", {{"PATH", root->second}})) return *found;
  }
  throw Unavailable(purpose + " needs .NET, and there is no `dotnet` in PATH or DOTNET_ROOT",
                    "install .NET, or set DOTNET_ROOT to its folder");
}

fs::path find_in_sdk(Launcher& launcher, const StringMap& environment, const fs::path& file,
                     const std::string& purpose) {
  const fs::path root = fs::weakly_canonical(find_dotnet(launcher, environment, purpose)).parent_path();
  std::vector<fs::path> sdks;
  std::error_code none;
  for (const fs::directory_entry& sdk : fs::directory_iterator(root / "sdk", none)) {
    if (fs::exists(sdk.path() / file)) sdks.push_back(sdk.path());
  }
  if (sdks.empty()) {
    throw Unavailable(
        fmt::format("{} needs {} of the .NET SDK, and {} has none", purpose, file.string(), root.string()),
        "install the .NET 10 SDK");
  }
  return *std::ranges::max_element(sdks, {}, version_numbers) / file;
}

std::string net_framework_runtime(Launcher& launcher, const StringMap& environment) {
  if (!platform::is_windows && !launcher.find_program("mono", environment)) return {};
  try {
    find_in_sdk(launcher, environment, framework_hosts, {});
  } catch (const Unavailable&) {
    return {};
  }
  return platform::is_windows ? "windows" : "mono";
}

}  // namespace muster::dotnet
