#include "runners/tool_versions.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/plan/attributes.h"

namespace muster {

std::string ask_tool(Launcher& launcher, const platform::Command& command) {
  constexpr Seconds patience_s = 60;
  try {
    platform::Process process = launcher.start(command);
    std::string output;
    const Seconds deadline = steady_now() + patience_s;
    for (bool ended = false; !ended && (process.status() || platform::wait_for_any(process.handles(), deadline));) {
      ended = process.status().has_value();
      process.output().read(output);
    }
    return process.kill().succeeded() ? output : "";
  } catch (const Error&) {
    return {};
  }
}

std::string first_program(const Strings& words) {
  const bool is_script = words.size() > 2 && words[0] == "sh" && words[1] == "-c";
  for (const std::string& word : is_script ? split(words[2], ' ') : words) {
    if (!word.empty() && !contains(word, "=")) return word;
  }
  return {};
}

bool chooses_by_attribute(const Suite& suite, const std::string& attribute) {
  const auto names_it = [&](const std::string& text) { return Requirement(text).name() == attribute; };
  return std::ranges::any_of(suite.require, names_it) ||
         std::ranges::any_of(suite.configurations, [&](const Configuration& configuration) {
           return std::ranges::any_of(configuration.require, names_it);
         });
}

std::string wanted_version(const Suite& suite, const std::string& option) {
  const auto version = suite.options.find(option);
  return version == suite.options.end() ? "" : version->second;
}

Error wrong_version(const std::string& runtime, const std::string& wanted, const std::string& found) {
  return Error(
      fmt::format("the suite needs {} {}, and this agent has {}", runtime, wanted, found.empty() ? "none" : found),
      "install it there, or name the version in a requirement");
}

}  // namespace muster
