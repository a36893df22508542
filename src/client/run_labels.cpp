#include "client/run_labels.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "client/repository.h"
#include "files/shipping/git.h"
#include "model/plan/labels.h"
#include "platform/system.h"

namespace muster::client {
namespace {

/// Each text names variables in braces, and gives nothing unless all of them are set.
struct CiVariables {
  const char* marker;  ///< Set in every job of the service.
  const char* commit;
  const char* request_branch;  ///< The branch that a pull request comes from.
  const char* branch;
  const char* url;
};

constexpr std::array<CiVariables, 7> ci_variables{{
    {"GITHUB_ACTIONS", "{GITHUB_SHA}", "{GITHUB_HEAD_REF}", "{GITHUB_REF}",
     "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}"},
    {"GITLAB_CI", "{CI_COMMIT_SHA}", "{CI_MERGE_REQUEST_SOURCE_BRANCH_NAME}", "{CI_COMMIT_BRANCH}", "{CI_JOB_URL}"},
    {"TF_BUILD", "{BUILD_SOURCEVERSION}", "{SYSTEM_PULLREQUEST_SOURCEBRANCH}", "{BUILD_SOURCEBRANCH}",
     "{SYSTEM_TEAMFOUNDATIONSERVERURI}{SYSTEM_TEAMPROJECTID}/_build/results?buildId={BUILD_BUILDID}"},
    {"JENKINS_URL", "{GIT_COMMIT}", "{CHANGE_BRANCH}", "{GIT_BRANCH}", "{BUILD_URL}"},
    {"BUILDKITE", "{BUILDKITE_COMMIT}", "", "{BUILDKITE_BRANCH}", "{BUILDKITE_BUILD_URL}#{BUILDKITE_JOB_ID}"},
    {"CIRCLECI", "{CIRCLE_SHA1}", "", "{CIRCLE_BRANCH}", "{CIRCLE_BUILD_URL}"},
    {"TEAMCITY_VERSION", "{BUILD_VCS_NUMBER}", "", "", "{BUILD_URL}"},
}};

std::string with_variables(std::string_view text) {
  std::string filled;
  for (std::size_t open = 0; (open = text.find('{')) != std::string_view::npos;) {
    const std::size_t close = text.find('}');
    const std::optional<std::string> value = platform::variable(std::string(text.substr(open + 1, close - open - 1)));
    if (!value) return {};
    filled.append(text.substr(0, open)).append(*value);
    text.remove_prefix(close + 1);
  }
  return filled.append(text);
}

/// Empty for another kind of reference, such as a tag.
std::string branch_named_by(const std::string& reference) {
  for (const std::string_view prefix : {"refs/heads/", "refs/remotes/origin/", "origin/"}) {
    if (reference.starts_with(prefix)) return reference.substr(prefix.size());
  }
  return reference.starts_with("refs/") ? std::string() : reference;
}

/// A pull request often comes from a fork's main branch, which must not be taken for the project's.
std::string branch_of_request(const std::string& reference) {
  const std::string branch = branch_named_by(reference);
  return branch == "main" || branch == "master" || branch == "trunk" ? "request/" + branch : branch;
}

StringMap ci_labels() {
  for (const CiVariables& service : ci_variables) {
    if (!platform::variable(service.marker)) continue;
    const std::string request_branch = with_variables(service.request_branch);
    return {{commit_label, with_variables(service.commit)},
            {branch_label, request_branch.empty() ? branch_named_by(with_variables(service.branch))
                                                  : branch_of_request(request_branch)},
            {ci_url_label, with_variables(service.url)}};
  }
  return {};
}

StringMap checkout_labels(const fs::path& folder) {
  const Repository repository = repository_of(folder);
  if (!repository.is_git) return {};
  try {
    const Git::Head head = Git(repository.top, repository.top).head();
    return {{commit_label, head.commit}, {branch_label, head.branch}, {dirty_label, head.is_dirty ? "true" : "false"}};
  } catch (const Error&) {
    return {};  // Tests can run without git, and a CI service may still name the commit.
  }
}

void add_missing_labels(StringMap& labels, const StringMap& found) {
  for (const auto& [name, value] : found) {
    if (is_label_value(value)) labels.try_emplace(name, value);
  }
}

StringMap labels_for_run(const fs::path& folder, StringMap given) {
  const bool needs_git = std::ranges::any_of(std::array{commit_label, branch_label, dirty_label},
                                             [&](const char* name) { return !given.contains(name); });
  if (needs_git) add_missing_labels(given, checkout_labels(folder));
  add_missing_labels(given, ci_labels());
  if (const fs::path inside = folder.lexically_relative(repository_of(folder).top); inside != ".")
    add_missing_labels(given, {{folder_label, inside.generic_string()}});
  return given;
}

}  // namespace

bool is_in_ci() {
  const std::string stated = lower(platform::variable("CI").value_or("false"));
  return (stated != "false" && stated != "0") || std::ranges::any_of(ci_variables, [](const CiVariables& service) {
           return platform::variable(service.marker).has_value();
         });
}

PendingLabels find_labels(const fs::path& folder, StringMap given) {
  return std::async(std::launch::async, labels_for_run, folder, std::move(given));
}

PendingLabels labels_for_rerun(const RunRecord& earlier, const fs::path& folder, bool remote) {
  StringMap labels = earlier.labels;
  if (remote) return std::async(std::launch::deferred, [labels] { return labels; });
  for (const char* name : {commit_label, branch_label, dirty_label, ci_url_label}) labels.erase(name);
  return find_labels(folder, std::move(labels));
}

}  // namespace muster::client
