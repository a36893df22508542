// Each script finds the command that has been typed so far, offers its words, and falls back on files.

#include <fmt/core.h>

#include "cli/commands/commands.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

constexpr std::string_view for_bash = R"sh(_muster() {
  local -A words=(
@words@  )
  local command=muster word
  for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
    if [[ ${words["$command $word"]+known} ]]; then command+=" $word"; fi
  done
  COMPREPLY=()
  local typed=${COMP_WORDS[COMP_CWORD]}
  for word in ${words[$command]}; do
    if [[ $word == "$typed"* && ($word != -* || $typed == -*) ]]; then COMPREPLY+=("$word"); fi
  done
}
complete -o default -F _muster muster
)sh";

constexpr std::string_view for_zsh = R"sh(#compdef muster
local -A known=(
@words@)
local command=muster word
for word in ${words[2,CURRENT-1]}; do
  if [[ -n ${known[$command $word]+known} ]]; then command+=" $word"; fi
done
local -a offered=(${=known[$command]})
if [[ $PREFIX != -* ]]; then offered=(${offered:#-*}); fi
compadd -a offered || _files
)sh";

constexpr std::string_view for_fish = R"sh(function __muster_is
    set -l known @paths@
    set -l command muster
    for word in (commandline -opc)[2..]
        contains -- "$command $word" $known; and set command "$command $word"
    end
    test "$command" = "$argv"
end
)sh";

std::string word_table(const std::vector<const Command*>& commands) {
  std::string table;
  for (const Command* command : commands) {
    Strings words;
    for (const Command& below : command->subcommands) {
      if (!below.is_hidden) words.push_back(below.name);
    }
    for (const Option& option : command->options) {
      if (!option.spellings().empty()) words.push_back(option.spellings().back());
    }
    table += fmt::format("    ['{}']='{}'\n", command->path, join(words, " "));
  }
  return table;
}

std::string fish_script(const std::vector<const Command*>& commands) {
  Strings paths;
  std::string rules;
  for (const Command* command : commands) {
    paths.push_back(shell_quote(command->path));
    const std::string start = fmt::format("complete -c muster -n '__muster_is {}'", command->path);
    for (const Command& below : command->subcommands) {
      if (below.is_hidden) continue;
      rules += fmt::format("{} -f -a {} -d {}\n", start, below.name, shell_quote(below.about));
    }
    for (const Option& option : command->options) {
      if (option.spellings().empty()) continue;
      rules += fmt::format("{} -l {}{} -d {}\n", start, option.spellings().back().substr(2),
                           option.value_name.empty() ? "" : " -r", shell_quote(option.about));
    }
  }
  return replace_all(std::string(for_fish), "@paths@", join(paths, " ")) + rules;
}

std::string completion_script(const std::vector<const Command*>& commands, const std::string& shell) {
  if (shell == "fish") return fish_script(commands);
  return replace_all(std::string(shell == "zsh" ? for_zsh : for_bash), "@words@", word_table(commands));
}

}  // namespace

void add_completions_command(Command& muster) {
  Command& command = muster.add_command("completions", "Print a shell's completion script");
  auto& shell = command.own<std::string>();
  command.action = [&] {
    print_line(trim(completion_script(muster.documented(), shell)));
    return ExitCode::passed;
  };
  command.option("shell", &shell, "SHELL", "bash, zsh or fish").required().one_of({"bash", "zsh", "fish"});
}

}  // namespace muster::cli
