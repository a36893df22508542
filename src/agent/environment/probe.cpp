#include "agent/environment/probe.h"

#include <array>
#include <cmath>
#include <future>

#include "base/error.h"
#include "base/version.h"
#include "platform/conventions.h"
#include "platform/process.h"
#include "platform/system.h"
#include "runners/framework.h"

namespace muster {
namespace {

constexpr Seconds longest_probe_s = 10;

struct Software {
  const char* attribute;
  const char* program;
  const char* argument;
  const char* marker;  ///< Versions are on the lines that hold this.
  bool is_browser;
};

constexpr std::array known_software{
    Software{"python", platform::is_windows ? "python" : "python3", "--version", "Python", false},
    Software{"dotnet", "dotnet", "--list-runtimes", "Microsoft.NETCore.App", false},
    Software{"node", "node", "--version", "v", false},
    Software{"java", "java", "-version", "version", false},
    Software{"chrome", "google-chrome", "--version", "Chrome", true},
    Software{"chromium", "chromium", "--version", "Chromium", true},
    Software{"chromium", "chromium-browser", "--version", "Chromium", true},
    Software{"edge", "microsoft-edge", "--version", "Edge", true},
    Software{"firefox", "firefox", "--version", "Firefox", true}};

Strings versions_of(const Software& software) {
  Strings versions;
  try {
    const platform::Completed done = platform::run_to_end(
        {.arguments = {software.program, software.argument}, .environment = environment_for_tests()}, longest_probe_s);
    for (const std::string& line : done.status.succeeded() ? split(done.output, '\n') : Strings()) {
      const std::size_t start = line.find_first_of("0123456789");
      if (!contains(line, software.marker) || start == std::string::npos) continue;
      std::string version = line.substr(start, line.find_first_not_of("0123456789.", start) - start);
      if (version.ends_with('.')) version.pop_back();
      versions.push_back(version);
    }
  } catch (const Error&) {
    return {};  // It is not installed.
  }
  return versions;
}

}  // namespace

StringMap environment_for_tests(StringMap inherited) {
  std::erase_if(inherited, [](const auto& variable) { return variable.first.starts_with("MUSTER_CONFIG_"); });
  return inherited;
}

Attributes basic_attributes() {
  // Rounded up, because the system keeps some of the installed memory back.
  const auto memory_gb = std::llround(std::ceil(static_cast<double>(platform::memory_bytes()) / (1U << 30U)));
  Attributes attributes{{"version", {version()}},
                        {"os", {platform::os_name()}},
                        {"arch", {platform::architecture()}},
                        {"cpus", {std::to_string(platform::usable_cpus())}},
                        {"memory_gb", {std::to_string(memory_gb)}}};
  for (const Framework& framework : frameworks()) attributes["runners"].push_back(framework.name);
  if (platform::is_windows) attributes["load_generator"] = {"no"};
  return attributes;
}

void state_attributes(Attributes& attributes, const Strings& assignments) {
  Attributes stated;
  for (const std::string& assignment : assignments) add_attribute(stated, assignment);
  for (auto& [name, values] : stated) attributes[name] = std::move(values);
}

void add_installed_software(Attributes& attributes) {
  std::vector<std::future<Strings>> probes;
  probes.reserve(known_software.size());
  for (const Software& software : known_software)
    probes.push_back(std::async(std::launch::async, versions_of, software));
  for (std::size_t index = 0; index < probes.size(); ++index) {
    const std::string name = known_software.at(index).attribute;
    for (const std::string& found : probes[index].get()) {
      add_attribute(attributes, std::string(name).append("=").append(found));
      if (known_software.at(index).is_browser) add_attribute(attributes, "browser=" + name);
    }
  }
  for (const Framework& framework : frameworks()) {
    if (framework.probe != nullptr) framework.probe(direct_launcher(), environment_for_tests(), attributes);
  }
  platform::dismiss_idle_supervisors();
}

}  // namespace muster
