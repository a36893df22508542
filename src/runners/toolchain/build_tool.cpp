#include "runners/toolchain/build_tool.h"

#include <fmt/core.h>

#include "base/error.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/secrets.h"

namespace muster {

platform::Command build_command(const Suite& suite, const fs::path& folder, Strings arguments,
                                const std::string& how_to_get) {
  platform::Command command{std::move(arguments), folder, platform::environment_at_desk()};
  for (const auto& [name, value] : suite.environment) command.environment[name] = value;
  command.environment["PWD"] = folder.string();
  if (!platform::find_program(command.arguments.front(), command.environment)) {
    throw InputError(
        fmt::format("the tests in {} need `{}`, which is not on the PATH", folder.string(), command.arguments.front()),
        how_to_get + ", or name the other tests to run");
  }
  return command;
}

std::string output_of_build(platform::Command command, const std::string& failure) {
  const platform::TemporaryFolder folder;
  command.errors = folder.path() / "errors";
  platform::Completed done = platform::run_to_end(command);
  if (!done.status.succeeded()) {
    const std::string errors = read_file(command.errors);
    throw InputError(fmt::format("{}:\n{}", failure, trim(trim(errors).empty() ? done.output : errors)));
  }
  return std::move(done.output);
}

void note_build(const Suite& suite, const platform::Command& command, const TargetOptions& options) {
  if (options.builds == nullptr) return;
  Strings words;
  if (!platform::is_windows) {
    words = {"env", "PWD=" + command.directory.string()};
    for (const auto& [name, value] : suite.environment) words.push_back(fmt::format("{}={}", name, value));
  }
  options.builds->push_back({command.directory.string(), concatenated(std::move(words), command.arguments)});
}

fs::path folder_holding(const fs::path& folder, const fs::path& file) {
  std::error_code unreadable;
  for (fs::path at = folder;; at = at.parent_path()) {
    if (fs::is_regular_file(at / file, unreadable)) return at;
    if (!at.has_relative_path()) return {};
  }
}

Strings items_of_option(const Suite& suite, const std::string& option) {
  const auto found = suite.options.find(option);
  return found == suite.options.end() || found->second.empty() ? Strings() : split(found->second, '\n');
}

Strings concatenated(Strings first, const Strings& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

}  // namespace muster
