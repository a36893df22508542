#include "runners/command/git_trace.h"

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "platform/files.h"
#include "runners/command/shell_script.h"

namespace muster {
namespace {

/// Empty for a call that only asks which version this is, as builds do, and they have a fallback.
std::string examining_subcommand(const Strings& words) {
  std::size_t at = 1;
  while (at < words.size() && words[at].starts_with('-')) at += words[at] == "-C" || words[at] == "-c" ? 2 : 1;
  if (at >= words.size() || std::ranges::count(words, "-1") > 0 || std::ranges::count(words, "-n1") > 0) return {};
  constexpr std::string_view examining = " grep ls-files ls-tree diff diff-files diff-index status log check-ignore ";
  return contains(examining, " " + words[at] + " ") ? words[at] : "";
}

}  // namespace

GitTrace::GitTrace(platform::Command& command, fs::path file) : command_(command), file_(std::move(file)) {
  platform::remove_tree(file_);
  command.environment.try_emplace("GIT_TRACE2_EVENT", file_.string());
}

/// Build tools call most of them too, as Bundler does for a gem's list of files.
bool GitTrace::is_written_in_test(const std::string& subcommand) const {
  const auto has_it = [&](const std::string& text) { return contains(text, "git") && contains(text, subcommand); };
  const std::string line = join(command_.arguments, " ");
  return has_it(line) || std::ranges::any_of(split(line, ' '), [&](const std::string& word) {
           return has_it(script_text(command_.directory / word.substr(0, word.find_first_of(";\n"))));
         });
}

std::string GitTrace::fruitless_subcommand() const {
  std::map<std::string, std::string> subcommands;  // By the id of git's process.
  std::ifstream log(file_, std::ios::binary);
  for (std::string line; std::getline(log, line);) {
    if (!contains(line, R"("event":"start")") && !contains(line, R"("event":"error")")) continue;
    const nlohmann::json event = nlohmann::json::parse(valid_utf8(line), nullptr, false);
    if (!event.is_object()) continue;
    std::string& subcommand = subcommands[event.value("sid", "")];
    if (event.contains("argv")) {
      subcommand = examining_subcommand(event.value("argv", Strings()));
      continue;
    }
    // The message may be in the user's language, but it then still names the folder.
    const std::string message = lower(event.value("msg", ""));
    const bool lacks_repository = contains(message, "not a git repository") || message.ends_with(": .git") ||
                                  contains(message, "git_discovery_across_filesystem");
    if (lacks_repository && !subcommand.empty() && (subcommand == "grep" || is_written_in_test(subcommand)))
      return subcommand;
  }
  return {};
}

}  // namespace muster
