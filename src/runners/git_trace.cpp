#include "runners/git_trace.h"

#include <fmt/core.h>

#include <algorithm>
#include <fstream>
#include <map>
#include <nlohmann/json.hpp>

#include "base/crypto.h"
#include "files/shipping/git.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "runners/command/shell_script.h"

namespace muster {
namespace {

// The client sets it for the agent: the way from the suite's folder to the top of the repository.
constexpr const char* repository_option = "in a repository";

/// One process of git, as its log shows it.
struct GitCall {
  fs::path folder;  ///< Relative if the log does not say.
  Strings words;    ///< From the subcommand on.
  bool found_repository = false;
  bool missed_repository = false;

  bool is(std::string_view subcommands) const { return !words.empty() && contains(subcommands, " " + words[0] + " "); }
  bool has(const char* option) const { return std::ranges::count(words, option) > 0; }

  bool examines_files() const {
    return is(" grep ls-files ls-tree check-ignore ") ||
           (is(" diff diff-files diff-index diff-tree ") && !has("--quiet"));
  }

  /// Builds ask these too, to describe their version, and they have a fallback.
  bool may_be_a_check() const {
    return is(" status log show rev-list diff diff-files diff-index diff-tree ") ||
           (is(" rev-parse ") && (has("--show-toplevel") || has("--show-cdup")));
  }
};

GitCall started_call(const std::string& id, const Strings& words) {
  GitCall call{.folder = fs::path(id).parent_path()};
  auto word = words.begin() + (words.empty() ? 0 : 1);
  while (word != words.end() && word->starts_with('-')) {
    const std::string& option = *word++;
    if (word == words.end() || (option != "-C" && option != "-c")) continue;
    if (option == "-C") call.folder /= *word;
    ++word;
  }
  call.words.assign(word, words.end());
  return call;
}

/// By the id of git's process.
std::map<std::string, GitCall> read_git_calls(const fs::path& file) {
  std::map<std::string, GitCall> calls;
  std::ifstream log(file, std::ios::binary);
  for (std::string line; std::getline(log, line);) {
    const auto is = [&](const std::string& kind) { return line.starts_with(R"({"event":")" + kind + '"'); };
    if (!is("start") && !is("def_repo") && !is("error")) continue;
    const nlohmann::json event = nlohmann::json::parse(valid_utf8(line), nullptr, false);
    if (!event.is_object()) continue;
    const std::string id = event.value("sid", "");
    GitCall& call = calls[id];
    if (is("start")) {
      call = started_call(id, event.value("argv", Strings()));
    } else if (is("def_repo")) {
      call.found_repository = true;
    } else if (!call.found_repository) {
      // Without a repository, `git diff` takes two revisions for files, and says only that they are missing.
      call.missed_repository |=
          call.is(" diff ") ? !call.has("--no-index") : tells_of_missing_repository(event.value("msg", ""));
    }
  }
  return calls;
}

/// Git's log does not say where it ran, so a script ahead of it on the PATH puts the folder into the process's id.
void have_git_name_its_folder(Slot& slot, const fs::path& cache) {
  const std::optional<fs::path> git = slot.launcher.find_program("git", slot.environment);
  const auto path = slot.environment.find("PATH");
  if (platform::is_windows || !git || path == slot.environment.end()) return;
  const std::string script = fmt::format("#!/bin/sh\nexport GIT_TRACE2_PARENT_SID=\"$(pwd -P)\"\nexec {} \"$@\"\n",
                                         shell_quote(git->string()));
  const fs::path folder = cache / ("git-" + sha256(script).substr(0, 12));
  if (!fs::exists(folder / "git")) {
    // Other slots may be doing the same.
    const fs::path draft = folder / sha256(slot.scratch.string());
    fs::create_directories(folder);
    write_file(draft, script);
    fs::permissions(draft, fs::perms::owner_exec, fs::perm_options::add);
    fs::rename(draft, folder / "git");
  }
  Strings folders = split(path->second, ':');
  const auto has_git = [&](const std::string& one) { return fs::path(one) / "git" == *git; };
  folders.insert(std::ranges::find_if(folders, has_git), folder.string());
  path->second = join(folders, ":");
}

}  // namespace

void note_repository(Suite& suite) {
  const fs::path folder = fs::weakly_canonical(suite.directory);
  if (const std::optional<fs::path> top = repository_of(folder))
    suite.options[repository_option] = top->lexically_relative(folder).generic_string();
}

bool has_left_a_repository(const Suite& suite) { return suite.options.contains(repository_option); }

bool tells_of_missing_repository(const std::string& text) {
  // The message may be in the user's language, but it then still names the folder.
  const std::string message = lower(trim(text));
  return contains(message, "not a git repository") || message.ends_with(": .git") ||
         contains(message, "git_discovery_across_filesystem");
}

TestResult unproven_without_repository(const std::string& call, Outcome outcome) {
  return {.outcome = Outcome::not_run,
          .message = fmt::format("it {} `{}` found no repository; .git is never shipped, so run this test locally",
                                 outcome == Outcome::skipped ? "was skipped after" : "passed although", call)};
}

GitTrace::GitTrace(const SuiteContext& context, Slot& slot) : directory_(context.suite.directory) {
  if (!has_left_a_repository(context.suite) || slot.environment.contains("GIT_TRACE2_EVENT")) return;
  std::error_code unreadable;
  for (const fs::path& folder : {directory_, fs::weakly_canonical(directory_, unreadable),
                                 fs::path(slot.launcher.paths_inside(directory_.string()))})
    tops_.push_back((folder / context.suite.options.at(repository_option) / "").lexically_normal().parent_path());
  file_ = slot.scratch / "git-trace";
  slot.environment["GIT_TRACE2_EVENT"] = file_.string();
  have_git_name_its_folder(slot, context.cache);
}

void GitTrace::clear() const {
  if (!file_.empty()) platform::remove_tree(file_);
}

std::string GitTrace::fruitless_call(const std::string& test) const {
  if (file_.empty()) return {};
  for (const auto& [id, call] : read_git_calls(file_)) {
    if (!call.missed_repository || is_outside_project(call.folder)) continue;
    if (call.examines_files() || (call.may_be_a_check() && is_written_in(test, call.words[0])))
      return "git " + call.words[0];
  }
  return {};
}

bool GitTrace::is_written_in(const std::string& test, const std::string& subcommand) const {
  const auto has_it = [&](const std::string& text) { return contains(text, "git") && contains(text, subcommand); };
  return has_it(test) || std::ranges::any_of(split(test, ' '), [&](const std::string& word) {
           return has_it(script_text(directory_ / word.substr(0, word.find_first_of(";\n"))));
         });
}

bool GitTrace::is_outside_project(const fs::path& folder) const {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(folder, unreadable);
  return folder.is_absolute() && !unreadable && !is_within_any(folder.lexically_normal(), tops_) &&
         !is_within_any(real, tops_);
}

}  // namespace muster
