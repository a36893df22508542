#include "runners/git_trace.h"

#include <fmt/core.h>

#include <algorithm>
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

using GitCall = GitTrace::Call;

bool is_one_of(const GitCall& call, std::string_view subcommands) {
  return !call.words.empty() && contains(subcommands, " " + call.words[0] + " ");
}

bool has_option(const GitCall& call, const char* option) { return std::ranges::count(call.words, option) > 0; }

/// Bundler evaluates a gem's specification, which by custom lists the gem's files so, before it runs anything.
bool lists_a_gem(const GitCall& call, const fs::path& folder) {
  if (!is_one_of(call, " ls-files ")) return false;
  std::error_code unreadable;
  return std::ranges::any_of(fs::directory_iterator(folder, unreadable), [](const fs::directory_entry& entry) {
    return entry.path().extension() == ".gemspec" && contains(script_text(entry.path()), "ls-files");
  });
}

bool examines_files(const GitCall& call) {
  return is_one_of(call, " grep ls-files ls-tree check-ignore ") ||
         (is_one_of(call, " diff diff-files diff-index diff-tree ") && !has_option(call, "--quiet"));
}

/// Builds ask these too, to describe their version, and they have a fallback.
bool may_be_a_check(const GitCall& call) {
  return is_one_of(call, " status log show rev-list diff diff-files diff-index diff-tree ") ||
         (is_one_of(call, " rev-parse ") && (has_option(call, "--show-toplevel") || has_option(call, "--show-cdup")));
}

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

/// Git's log does not say where it ran, so a script ahead of it on the PATH puts the folder into the process's id.
void have_git_name_its_folder(Slot& slot, const fs::path& cache) {
  const std::optional<fs::path> git = slot.launcher.find_program("git", slot.environment);
  const auto path = slot.environment.find("PATH");
  if (platform::is_windows || !git || path == slot.environment.end()) return;
  const std::string script = fmt::format(
      "#!/bin/sh\nexport GIT_TRACE2_PARENT_SID=\"$(pwd -P)\"\n"
      "[ -z \"$CARGO_CFG_TARGET_OS\" ] || unset GIT_TRACE2_EVENT # A crate's build script is no test.\n"
      "exec {} \"$@\"\n",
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

GitTrace::GitTrace(const SuiteContext& context, const Slot& slot)
    : context_(context), directory_(context.suite.directory), file_(slot.scratch / "git-trace") {
  std::error_code unreadable;
  for (const fs::path& folder : {directory_, fs::weakly_canonical(directory_, unreadable),
                                 fs::path(slot.launcher.paths_inside(directory_.string()))})
    tops_.push_back((folder / context.suite.options.at(repository_option) / "").lexically_normal().parent_path());
  // Another runner of the suite may have had this slot.
  const std::uintmax_t size = fs::file_size(file_, unreadable);
  bytes_read_ = unreadable ? 0 : size;
}

Slot GitTrace::logging(Slot slot) const {
  if (slot.environment.try_emplace("GIT_TRACE2_EVENT", file_.string()).second)
    have_git_name_its_folder(slot, context_.cache);
  return slot;
}

bool GitTrace::has_fruitless_calls() {
  std::error_code no_log;
  const std::uintmax_t size = fs::file_size(file_, no_log);
  if (!no_log && size > bytes_read_) {
    std::string text = read_file_part(file_, bytes_read_, size - bytes_read_);
    text.erase(text.rfind('\n') + 1);
    bytes_read_ += text.size();
    for (const std::string& line : split(text, '\n')) read_event(line);
  }
  return !fruitless_.empty();
}

void GitTrace::read_event(const std::string& line) {
  const auto is = [&](const std::string& kind) { return line.starts_with(R"({"event":")" + kind + '"'); };
  if (!is("start") && !is("def_repo") && !is("error") && !is("atexit")) return;
  const nlohmann::json event = nlohmann::json::parse(valid_utf8(line), nullptr, false);
  if (!event.is_object()) return;
  const std::string id = event.value("sid", "");
  Call& call = running_[id];
  if (is("start")) {
    call = started_call(id, event.value("argv", Strings()));
  } else if (is("def_repo")) {
    call.found_repository = true;
  } else if (is("atexit")) {
    running_.erase(id);
  } else if (!call.found_repository && (examines_files(call) || may_be_a_check(call))) {
    // Without a repository, `git diff` takes two revisions for files, and says only that they are missing.
    const bool missed = is_one_of(call, " diff ") ? !has_option(call, "--no-index")
                                                  : tells_of_missing_repository(event.value("msg", ""));
    if (missed && !is_outside_project(call.folder)) fruitless_.push_back(call);
  }
}

std::string GitTrace::fruitless_call(const Strings& sources, bool is_compiled) const {
  for (const Call& call : fruitless_) {
    const auto has_it = [&](const std::string& source) { return may_be_written_in(source, call.words[0]); };
    if ((examines_files(call) && !lists_a_gem(call, directory_)) || is_compiled || std::ranges::any_of(sources, has_it))
      return "git " + call.words[0];
  }
  return {};
}

bool GitTrace::may_be_written_in(const std::string& source, const std::string& subcommand) const {
  const auto has_it = [&](const std::string& text) { return contains(text, "git") && contains(text, subcommand); };
  const auto file_has_it = [&](const fs::path& file) {
    std::error_code no_file;
    if (!fs::is_regular_file(file, no_file)) return false;
    const std::string text = script_text(file);
    // There is no reading a program of the project's.
    return text.empty() ? fs::file_size(file, no_file) > 0 && !is_outside_project(fs::canonical(file, no_file))
                        : has_it(text);
  };
  return has_it(source) ||
         std::ranges::any_of(
             split(source, ' '),
             [&](const std::string& word) {
               return file_has_it(directory_ / context_.paths.rewrite(word.substr(0, word.find_first_of(";\n"))));
             }) ||
         file_has_it(directory_ / source);
}

bool GitTrace::is_outside_project(const fs::path& folder) const {
  std::error_code unreadable;
  const fs::path real = fs::weakly_canonical(folder, unreadable);
  return folder.is_absolute() && !unreadable && !is_within_any(folder.lexically_normal(), tops_) &&
         !is_within_any(real, tops_);
}

}  // namespace muster
