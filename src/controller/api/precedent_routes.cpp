// The API for what earlier runs say of a run's failures. The terminal, CI and the dashboard all show these sentences.

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "controller/api/api.h"
#include "controller/api/json.h"
#include "model/plan/labels.h"
#include "model/stable_id.h"
#include "reports/precedents.h"
#include "store/tables/indexer.h"
#include "store/tables/precedents.h"
#include "store/tables/quarantines.h"

namespace muster {
namespace {

constexpr std::size_t commit_digits_shown = 8;

// Quick local runs of many tests leave their rows for later. A failure is worth as many as a run of this length writes.
constexpr Seconds failure_earns_indexing_for_s = 10;

std::string describe_revision(const precedents::Revision& revision) {
  if (revision.commit.empty()) return fmt::format("run {}", revision.run);
  return fmt::format("commit {}{} (run {})", revision.commit.substr(0, commit_digits_shown),
                     revision.is_dirty ? " with changes" : "", revision.run);
}

std::string describe_last_pass(const precedents::Revision& revision) {
  return (revision.commit.empty() ? "in " : "at ") + describe_revision(revision);
}

/// With no pass in sight, the failures may be older than the runs that were looked at.
std::string describe_streak(const precedents::Revision& since, const precedents::Standing& standing) {
  return (standing.last_passed ? "since " : "at least since ") + describe_revision(since);
}

Strings compare_with_branches(const precedents::Precedent& precedent, const precedents::EarlierRuns& earlier,
                              const std::string& source) {
  const precedents::Standing& main = precedent.on_main;
  const precedents::Standing& own = precedent.on_branch;
  const std::string& main_branch = earlier.main_branch();
  const bool is_compared = main.failing_since || main.last_passed;
  const bool changes_main = !main_branch.empty() && earlier.branch() == main_branch;
  const std::string here = earlier.branch().empty() ? "here" : "on " + earlier.branch();
  const bool is_new = !precedent.passed_with_same_code && !precedent.failed_at_same_commit;
  const std::string as_new = is_new ? fmt::format("New {}: it", changes_main ? "with these changes" : here) : "It";
  Strings sentences;
  if (precedent.passed_with_same_code)
    sentences.push_back(fmt::format("It passed at this same commit in run {}.", *precedent.passed_with_same_code));
  if (precedent.failed_at_same_commit && !(is_compared ? main : own).failing_since)
    sentences.push_back(fmt::format("It already failed at {}.", describe_revision(*precedent.failed_at_same_commit)));
  if (main.failing_since) {
    sentences.push_back(
        fmt::format("It fails on {} too, {}.", main_branch, describe_streak(*main.failing_since, main)));
  } else if (main.last_passed) {
    sentences.push_back(
        fmt::format("{} passes on {}, {}.", as_new, main_branch, describe_last_pass(*main.last_passed)));
  } else if (!main_branch.empty() && !changes_main) {
    // The same test is of another source where a run names other targets.
    sentences.push_back(fmt::format("It has not run on {} under the source \"{}\".", main_branch, source));
  }
  if (changes_main && is_compared) return sentences;
  if (own.failing_since) {
    sentences.push_back(fmt::format("It has failed {} {}.", here, describe_streak(*own.failing_since, own)));
  } else if (own.last_passed && own.last_passed->run != precedent.passed_with_same_code) {
    const std::string when = describe_last_pass(*own.last_passed);
    sentences.push_back(is_compared ? fmt::format("It last passed {} {}.", here, when)
                                    : fmt::format("{} last passed {}.", as_new, when));
  }
  return sentences;
}

Strings precedents_of(Database& database, const RunRecord& run, const Json& tests) {
  const precedents::EarlierRuns earlier(database, run);
  const std::size_t unindexed = precedents::count_unindexed(database, run);
  const std::vector<quarantines::Quarantine> standing = quarantines::in_effect(database, run.project, run.created_at);
  Strings texts;
  for (const Json& test : tests) {
    const std::string source = test.at("source");
    const std::string name = test.at("name");
    Strings sentences;
    for (const quarantines::Quarantine& quarantine : standing) {
      if (quarantine.folder != folder_in(run.labels)) continue;
      const bool is_of_test = quarantine.name == name || quarantine.name == test.value("parent", name);
      if (quarantine.source != source || !is_of_test || quarantine.created_at > run.created_at) continue;
      sentences.push_back(
          fmt::format("Quarantined by {} until {} ({}).", quarantine.author, quarantine.last_day, quarantine.reason));
    }
    const precedents::Precedent precedent = earlier.of(stable_test_id(source, name), test.value("configuration", ""));
    std::ranges::move(compare_with_branches(precedent, earlier, source), std::back_inserter(sentences));
    if (precedent.runs > 0) {
      sentences.push_back(
          fmt::format("It flaked in {} of {}.", precedent.flaky_runs, counted(precedent.runs, "earlier run")));
    }
    if (unindexed > 0)
      sentences.push_back(fmt::format("This leaves out {} not yet indexed.", counted(unindexed, "run")));
    texts.push_back(join(sentences, " "));
  }
  return texts;
}

void find_precedents(Services& services, Call& call) {
  const RunRecord run = run_of(services, call);
  const Json tests = parse_object(call.body, {"tests"}).at("tests");
  if (tests.size() > most_precedents_at_once)
    throw InputError(fmt::format("ask about at most {} tests at once", most_precedents_at_once));
  if (services.private_lab && precedents::count_unindexed(*services.reader.read(), run) > 0)
    services.indexer->catch_up_briefly(failure_earns_indexing_for_s);
  const Strings texts = precedents_of(*services.reader.read(), run, tests);
  call.respond({200, dump(texts)});
}

}  // namespace

std::vector<Route> precedent_routes() {
  return {{"POST", "runs/*/precedents", {TokenRole::viewer, TokenRole::user, TokenRole::admin}, find_precedents}};
}

}  // namespace muster
