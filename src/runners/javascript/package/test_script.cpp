#include "runners/javascript/package/test_script.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>

#include "base/error.h"
#include "files/glob.h"
#include "formats/nesting.h"

namespace muster::javascript {
namespace {

constexpr std::uintmax_t most_package_bytes = std::uintmax_t{16} << 20;
constexpr int deepest_script = 8;
constexpr std::size_t most_commands = 1000;

constexpr std::string_view entry_point_keys = " main module browser types bin exports ";
constexpr std::string_view package_managers = " npm pnpm yarn ";
constexpr std::string_view plain_wrappers = " npx cross-env env pnpm yarn exec ";
constexpr std::string_view linters =
    " eslint prettier biome oxlint oxfmt dprint tslint jshint xo standard "
    " stylelint tsd markdownlint cspell publint attw knip size-limit ";
constexpr std::string_view type_checkers = " tsc tsgo vue-tsc svelte-check flow ";
constexpr std::string_view workspace_words = " turbo lerna nx --workspaces -ws --recursive workspaces ";
constexpr std::string_view other_frameworks =
    " mocha _mocha ava jasmine karma tap tape uvu cypress react-scripts --test jest vitest ";
constexpr std::string_view package_choosers = " -r --filter -F -w --workspace workspace --prefix --cwd -C --dir ";
constexpr std::string_view script_runners = " run-s run-p npm-run-all ";
constexpr std::string_view shell_builtins = " cd export set source . ";

bool is_one_of(std::string_view words, const std::string& word) { return contains(words, " " + word + " "); }

struct ScriptCommand {
  std::string line;
  Strings words;
  bool needs_shell = false;   ///< It has variables, pipes, wildcards or the like.
  bool is_elsewhere = false;  ///< It comes after a `cd`.
  bool is_lint = false;       ///< Its script's name says so.

  bool mentions(std::string_view programs) const {
    return std::ranges::any_of(words, [&](const fs::path& word) { return is_one_of(programs, word.stem().string()); });
  }

  std::string program() const {
    const auto found = std::ranges::find_if(
        words, [](const std::string& word) { return !contains(word, "=") && !is_one_of(plain_wrappers, word); });
    return found == words.end() ? "" : fs::path(*found).filename().string();
  }
};

/// Divides a script at each "&&".
std::vector<ScriptCommand> split_script(std::string_view script) {
  std::vector<ScriptCommand> commands(1);
  char quote = 0;
  bool is_in_word = false;
  for (std::size_t at = 0; at < script.size(); ++at) {
    const char c = script[at];
    ScriptCommand& command = commands.back();
    if (quote == 0 && script.substr(at).starts_with("&&")) {
      commands.emplace_back();
      is_in_word = false;
      ++at;
      continue;
    }
    command.line += c;
    if (quote == 0 && c == ' ') {
      is_in_word = false;
      continue;
    }
    if (!std::exchange(is_in_word, true)) command.words.emplace_back();
    if (c == quote || (quote == 0 && (c == '"' || c == '\''))) {
      quote = quote == 0 ? c : '\0';
      continue;
    }
    const bool ends_pattern = c == '$' && quote == '"' && script.substr(at + 1).starts_with('"');
    command.needs_shell |= !ends_pattern && quote != '\'' && contains(quote == 0 ? "$`\\|&;<>()*\n" : "$`", {&c, 1});
    command.words.back() += c;
  }
  std::erase_if(commands, [](const ScriptCommand& command) { return command.words.empty(); });
  return commands;
}

/// The scripts that a command such as "npm run unit" or "run-s lint test:*" runs. Empty if it does anything else.
Strings scripts_run_by(Strings words, const StringMap& scripts) {
  std::erase_if(words, [](const std::string& word) { return is_one_of(" run run-script -s -p --silent ", word); });
  if (words.size() == 2 && is_one_of(package_managers, words[0]) && scripts.contains(words[1])) return {words[1]};
  if (words.empty() || !is_one_of(script_runners, words[0])) return {};
  Strings names;
  for (const std::string& pattern : std::span(words).subspan(1)) {
    const std::size_t before = names.size();
    for (const auto& [name, script] : scripts) {
      const bool is_as_deep = std::ranges::count(name, ':') == std::ranges::count(pattern, ':');
      if ((is_as_deep || contains(pattern, "**")) && name_matches(pattern, name)) names.push_back(name);
    }
    if (names.size() == before) return {};
  }
  return names;
}

/// With those of its "pre" and "post" scripts. A command that runs other scripts is replaced by theirs.
void add_commands(const StringMap& scripts, const std::string& name, int depth, std::vector<ScriptCommand>& commands) {
  if (!scripts.contains(name)) return;
  add_commands(scripts, "pre" + name, depth, commands);
  bool is_elsewhere = false;
  for (ScriptCommand& command : split_script(scripts.at(name))) {
    command.is_elsewhere = is_elsewhere;
    command.is_lint = contains(name, "lint");
    is_elsewhere |= command.words[0] == "cd";
    const bool may_expand = !is_elsewhere && depth < deepest_script && commands.size() < most_commands;
    const Strings names = may_expand ? scripts_run_by(command.words, scripts) : Strings();
    for (const std::string& inner : names) add_commands(scripts, inner, depth + 1, commands);
    if (names.empty()) commands.push_back(std::move(command));
  }
  add_commands(scripts, "post" + name, depth, commands);
}

/// `rest` follows the tool's name.
std::optional<Strings> arguments_for(const Tool& tool, Strings rest) {
  const std::string verb = rest.empty() ? "" : rest.front();
  if (tool.runner == playwright.runner && verb != "test") return std::nullopt;
  if (tool.runner == vitest.runner && is_one_of(" bench related list init ", verb)) return std::nullopt;
  if (tool.runner == playwright.runner || (tool.runner == vitest.runner && is_one_of(" run watch dev ", verb)))
    rest.erase(rest.begin());
  return rest;
}

std::optional<Invocation> invocation_in(const ScriptCommand& command) {
  Invocation invocation;
  bool is_after_node = false;
  for (auto word = command.words.begin(); word != command.words.end() && !command.needs_shell; ++word) {
    for (const Tool* tool : tools) {
      const bool is_its_program = is_after_node ? contains(*word, "node_modules") : *word == tool->runner;
      if (fs::path(*word).stem() != tool->runner || !(is_its_program || contains(*word, ".bin"))) continue;
      const std::optional<Strings> arguments = arguments_for(*tool, {word + 1, command.words.end()});
      if (!arguments) return std::nullopt;
      invocation.runner = tool->runner;
      invocation.arguments = *arguments;
      return invocation;
    }
    if (is_after_node) {
      invocation.node_options.push_back(*word);
    } else if (const std::size_t equals = word->find('='); equals != std::string::npos) {
      invocation.variables[word->substr(0, equals)] = word->substr(equals + 1);
    } else if (*word != "node" && !is_one_of(plain_wrappers, *word)) {
      return std::nullopt;
    }
    is_after_node |= *word == "node";
  }
  return std::nullopt;
}

bool runs_other_packages(const ScriptCommand& command) {
  return command.mentions(workspace_words) ||
         (is_one_of(package_managers, command.words[0]) && command.mentions(" test ") &&
          (command.is_elsewhere || command.mentions(package_choosers)));
}

/// Muster finds the projects of these by itself.
bool runs_another_language(const ScriptCommand& command) {
  const std::string program = command.program();
  const bool is_python = is_one_of(" python python3 uv poetry pipenv ", program) && command.mentions(" pytest ");
  return !command.needs_shell && (is_python || is_one_of(" pytest ctest muster ", program) ||
                                  (is_one_of(" dotnet go cargo ", program) && command.mentions(" test ")));
}

bool runs_no_tests_here(const ScriptCommand& command, bool may_be_a_build) {
  const std::string program = command.program();
  if (command.mentions(other_frameworks)) return false;
  if (command.is_lint && !contains(program, "test")) return true;
  if (program == "echo") return !may_be_a_build || !command.needs_shell;
  const bool checks_types = is_one_of(type_checkers, program) && (!may_be_a_build || command.mentions(" --noEmit "));
  return is_one_of(linters, program) || checks_types || program == "exit" || is_one_of(shell_builtins, program) ||
         runs_another_language(command) || (runs_other_packages(command) && !may_be_a_build);
}

}  // namespace

PackageFile::PackageFile(const fs::path& folder) {
  const fs::path file = folder / "package.json";
  std::error_code unreadable;
  if (!fs::is_regular_file(file, unreadable)) return;
  const std::string text = read_json_text(file, most_package_bytes);
  const auto package = nlohmann::json::parse(text, nullptr, false);
  // A template for new projects need not be valid.
  if (!package.is_object() && (!contains(text, "test") || contains(text, "{%") || contains(text, "<%"))) return;
  if (!package.is_object()) throw InputError(file.string() + " is not valid JSON", "correct it");
  for (const auto& [key, value] : package.items()) {
    keys.push_back(key);
    if (key == "version" && value.is_string()) version = value.get<std::string>();
    if (is_one_of(entry_point_keys, key)) {
      for (const nlohmann::json& leaf : value.flatten()) {
        if (leaf.is_string()) entry_points.push_back(leaf.get<std::string>());
      }
    }
    if (!value.is_object()) continue;
    for (const auto& [name, entry] : value.items()) {
      if (key == "scripts" && entry.is_string()) scripts[name] = entry.get<std::string>();
      if (key == "dependencies" || key == "devDependencies") dependencies.push_back(name);
    }
  }
}

TestScript::TestScript(const PackageFile& package, const std::string& name) {
  std::vector<ScriptCommand> commands;
  add_commands(package.scripts, name, 0, commands);
  // After a command that changes the shell's folder or variables, only that shell can run the rest.
  const auto changes_shell = [](const ScriptCommand& command) { return is_one_of(shell_builtins, command.words[0]); };
  const bool is_opaque = std::ranges::any_of(commands, changes_shell);
  const auto first = std::ranges::find_if(commands, [](const auto& one) { return invocation_in(one).has_value(); });
  for (auto command = commands.begin(); command != commands.end(); ++command) {
    const bool may_be_a_build = !is_opaque && first != commands.end() && command < first;
    runs_packages |= !may_be_a_build && runs_other_packages(*command);
    if (std::optional<Invocation> invocation = is_opaque ? std::nullopt : invocation_in(*command)) {
      invocations.push_back(std::move(*invocation));
    } else if (!runs_no_tests_here(*command, may_be_a_build)) {
      const bool prepares = may_be_a_build && !command->mentions(other_frameworks);
      (prepares ? preparations : others).emplace_back(trim(command->line));
    }
  }
}

}  // namespace muster::javascript
