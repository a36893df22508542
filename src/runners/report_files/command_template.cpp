#include "runners/report_files/command_template.h"

#include <algorithm>

namespace muster::report_files {
namespace {

bool mentions(const Strings& words, std::string_view placeholder) {
  return std::ranges::any_of(words, [&](const std::string& word) { return contains(word, placeholder); });
}

/// The shell gets the values as parameters, so that no file name is ever read as code.
Strings through_shell(std::string script, const Strings& extra) {
  script = with_shell_arguments(script, extra);
  const char* files = contains(script, "{files}") ? "{files}" : "{file}";
  const bool takes_files = contains(script, files);
  const bool takes_report = contains(script, "{report}");
  for (const auto& [placeholder, parameter] : StringMap{{files, "\"$@\""}, {"{report}", "\"$0\""}}) {
    for (const std::string& written : {'"' + placeholder + '"', '\'' + placeholder + '\'', placeholder}) {
      script = replace_all(std::move(script), written, parameter);
    }
  }
  return {"sh", "-c", script, takes_report ? "{report}" : "sh", takes_files ? files : ""};
}

}  // namespace

Strings command_template(const Suite& suite) {
  const auto command = suite.options.find("command");
  if (command == suite.options.end() || trim(command->second).empty()) {
    throw InputError("the runner junit needs a `command`", R"(such as command = ["jest", "{files}"])");
  }
  const bool is_script = !command->second.ends_with('\0');
  Strings words = split(command->second, '\0');
  words.pop_back();
  words.insert(words.end(), suite.arguments.begin(), suite.arguments.end());
  if (is_script) words = through_shell(command->second, suite.arguments);

  if (!mentions(words, "{files}") && !mentions(words, "{file}")) {
    throw InputError("the command has no place for the test files",
                     "put {files} in it, or {file} if it takes only one at a time");
  }
  const auto names_report = [](const auto& variable) { return contains(variable.second, "{report}"); };
  if (!mentions(words, "{report}") && std::ranges::none_of(suite.environment, names_report)) {
    throw InputError("the command is not told where to write its report", "put {report} in it, or in a value of `env`");
  }
  return words;
}

bool takes_many_files(const Suite& suite) { return !mentions(suite.arguments, "{file}"); }

platform::Command fill_in(const Suite& suite, const Slot& slot, const Strings& files, const fs::path& report) {
  platform::Command command{.directory = suite.directory, .environment = slot.environment};
  for (const auto& [name, value] : suite.environment) {
    if (contains(value, "{report}")) command.environment[name] = replace_all(value, "{report}", report.string());
  }
  // With "./" a name is never taken for an option, and Go takes it for a folder.
  Strings paths;
  for (const std::string& file : files) paths.push_back(file.starts_with("../") ? file : "./" + file);
  for (const std::string& word : suite.arguments) {
    if (word == "{files}" || word == "{file}") {
      command.arguments.insert(command.arguments.end(), paths.begin(), paths.end());
      continue;
    }
    const char* placeholder = contains(word, "{files}") ? "{files}" : "{file}";
    command.arguments.push_back(
        replace_all(replace_all(word, "{report}", report.string()), placeholder, join(files, ",")));
  }
  return command;
}

}  // namespace muster::report_files
