#include "runners/dotnet/build/launch_profile.h"

#include <nlohmann/json.hpp>

#include <fmt/core.h>
#include "base/error.h"
#include "platform/system.h"
#include "runners/dotnet/build/json_config.h"

namespace muster::dotnet {
namespace {

/// Replaces each %NAME% that is set, on every system.
std::string expand_variables(std::string text) {
  if (!contains(text, "%")) return text;
  for (const auto& [name, value] : platform::environment())
    text = replace_all(std::move(text), fmt::format("%{}%", name), value);
  return text;
}

}  // namespace

bool chooses_testing_platform(const fs::path& folder) {
  for (fs::path place = fs::absolute(folder);; place = place.parent_path()) {
    const JsonConfig root = read_json_config(place / "global.json");
    if (!root.is_null()) return equal_ignoring_case(value_at(root, "test.runner"), "Microsoft.Testing.Platform");
    if (!place.has_relative_path()) return false;
  }
}

LaunchProfile launch_profile_of(const fs::path& project) {
  const char* properties = project.extension() == ".vbproj" ? "My Project" : "Properties";
  fs::path file = project.parent_path() / properties / "launchSettings.json";
  if (!fs::exists(file)) file = fs::path(project).replace_extension(".run.json");
  const JsonConfig root = read_json_config(file);
  if (root.is_discarded()) throw InputError(file.string() + " is not JSON", "correct or remove it");
  if (!root.contains("profiles")) return {};
  for (const JsonConfig& profile : root["profiles"]) {
    if (value_at(profile, "commandName") != "Project") continue;
    LaunchProfile found{.command_line = value_at(profile, "commandLineArgs")};
    const JsonConfig variables = profile.value("environmentVariables", JsonConfig::object());
    for (const auto& [name, value] : variables.items()) {
      found.environment[name] = expand_variables(value.is_string() ? value.get<std::string>() : value.dump());
    }
    return found;
  }
  return {};
}

}  // namespace muster::dotnet
