#include "files/shipping/git.h"

#include <fmt/core.h>

#include <utility>

#include "base/error.h"
#include "platform/process.h"
#include "platform/secrets.h"
#include "platform/system.h"

namespace muster {
namespace {

constexpr Seconds git_patience_s = 600;
constexpr std::size_t longest_git_complaint = 2000;

bool is_top_of_repository(const fs::path& folder) {
  std::error_code unreadable;
  const fs::path git = folder / ".git";
  // A damaged repository counts, so that git gets to complain of it.
  return fs::is_regular_file(git, unreadable) || fs::exists(git / "objects", unreadable) ||
         fs::exists(git / "index", unreadable) || fs::exists(git / "info", unreadable) ||
         unreadable == std::errc::permission_denied;
}

StringMap environment_for_git() {
  StringMap environment = platform::environment_at_desk();
  // Git sets these for its hooks, and they would turn every question to the hook's repository.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY",
                           "GIT_LITERAL_PATHSPECS", "GIT_CEILING_DIRECTORIES"}) {
    environment.erase(name);
  }
  environment["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1";
  environment["LC_ALL"] = "C";
  return environment;
}

}  // namespace

std::optional<fs::path> repository_of(fs::path folder) {
  for (; !is_top_of_repository(folder); folder = folder.parent_path()) {
    if (!folder.has_relative_path()) return std::nullopt;
  }
  return folder;
}

bool is_git_installed() { return platform::find_program("git", platform::environment()).has_value(); }

bool is_ignored_by_git(const fs::path& path) {
  const std::optional<fs::path> repository = repository_of(path.parent_path());
  if (!repository) return false;
  const std::string name = path.lexically_relative(*repository).generic_string();
  const Git git(*repository, repository);
  return !git.matched_by_ignore_rules({name}).empty() && git.tracked(name).empty();
}

Git::Git(fs::path folder, const std::optional<fs::path>& repository)
    : folder_(std::move(folder)), environment_(environment_for_git()) {
  if (!is_git_installed()) {
    throw InputError(fmt::format("git is needed to tell which files of {} may be shipped", folder_.string()),
                     "install git, or put it on the PATH");
  }
  if (repository) {
    // Git would pass over a damaged repository, and answer for one around it.
    if (repository->has_relative_path()) environment_["GIT_CEILING_DIRECTORIES"] = repository->parent_path().string();
    return;
  }
  environment_["GIT_DIR"] = (scratch_.path() / "empty").string();
  environment_["GIT_WORK_TREE"] = folder_.string();
  ask({"init", "--quiet", "--template="});
}

Strings Git::tracked(const std::string& name) const {
  return ask({"--literal-pathspecs", "ls-files", "-z", "--cached", "--", name});
}

Strings Git::tracked_or_new() const {
  Strings names = ask({"ls-files", "-z", "--cached", "--others", "--exclude-standard"});
  for (std::string& name : names) {
    if (name.ends_with('/')) name.pop_back();
  }
  return names;
}

Strings Git::matched_by_ignore_rules(const Strings& names) const {
  // The dot keeps a leading colon from being read as a pathspec's magic.
  constexpr std::string_view here = "./";
  std::string input;
  for (const std::string& name : names) input.append(here).append(name).push_back('\0');
  Strings matched = ask({"check-ignore", "-z", "--stdin", "--no-index"}, input);
  for (std::string& name : matched) name.erase(0, here.size());
  return matched;
}

Git::Head Git::head() const {
  constexpr std::string_view commit_mark = "# branch.oid ";
  constexpr std::string_view branch_mark = "# branch.head ";
  Head head;
  // Without the first option git would lock the index, and make the user's own commands fail meanwhile.
  for (const std::string& line : ask({"--no-optional-locks", "status", "--porcelain=v2", "-z", "--branch",
                                      "--untracked-files=no", "--no-ahead-behind", "--no-renames"})) {
    if (line.starts_with(commit_mark) && !line.ends_with(" (initial)")) head.commit = line.substr(commit_mark.size());
    if (line.starts_with(branch_mark) && !line.ends_with(" (detached)")) head.branch = line.substr(branch_mark.size());
    head.is_dirty |= !line.starts_with('#');
  }
  return head;
}

Strings Git::ask(Strings arguments, const std::string& input) const {
  const bool may_find_nothing = arguments.front() == "check-ignore";
  arguments.insert(arguments.begin(), "git");
  const platform::Command command{std::move(arguments), folder_, environment_, scratch_.path() / "input",
                                  scratch_.path() / "errors"};
  write_file(command.input, input);
  const platform::Completed done = platform::run_to_end(command, git_patience_s);
  const std::string errors = read_file(command.errors);
  const bool answered = done.status.succeeded() || (may_find_nothing && done.status.code == 1);
  // Git only warns of ignore rules that it cannot read, and then lists what they would have hidden.
  if (!answered || done.timed_out || contains(errors, "unable to access")) {
    const std::string cause = done.timed_out ? "it did not answer in time" : "it " + describe(done.status);
    throw InputError(fmt::format("git cannot tell which files of {} may be shipped: {}", folder_.string(),
                                 trim(errors.empty() ? cause : errors).substr(0, longest_git_complaint)),
                     "make `git status` work there without a warning");
  }
  Strings names = split(done.output, '\0');
  std::erase(names, "");
  return names;
}

}  // namespace muster
