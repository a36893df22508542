#include "store/tables/precedents.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "model/plan/labels.h"
#include "store/tables/test_figures.h"

namespace muster::precedents {
namespace {

/// SQL for the runs of the project ?1 before the run ?2, on the branch ?3 or with none on any.
std::string earlier_runs(const std::string& branch, std::string_view joined = {}) {
  constexpr std::string_view conditions = "project = ?1 AND is_load = 0 AND results_state = 'complete'";
  if (branch.empty()) return fmt::format("runs {} WHERE {} AND id < ?2 AND ?3 = ''", joined, conditions);
  return fmt::format(
      "labels b CROSS JOIN runs {} WHERE b.name = 'branch' AND b.value = ?3 AND b.run < ?2 AND id = b.run AND {}",
      joined, conditions);
}

std::string run_column(const std::string& branch) { return branch.empty() ? "id" : "b.run"; }

Revision revision_of(const RunRecord& run) {
  const auto label = [&](const char* name) { return run.labels.contains(name) ? run.labels.at(name) : ""; };
  return {run.id, run.user, label(branch_label), label(commit_label), label(dirty_label) == "true"};
}

}  // namespace

EarlierRuns::EarlierRuns(Database& database, const RunRecord& run)
    : database_(database),
      project_(run.project),
      folder_(folder_in(run.labels)),
      revision_(revision_of(run)),
      in_project_(latest_on({})),
      on_branch_(branch().empty() ? in_project_ : latest_on(branch())) {
  // Uncommitted changes say nothing of a branch, and count only for more such changes by the same user.
  std::erase_if(on_branch_, [&](const auto& entry) {
    const Revision& earlier = entry.second;
    return earlier.branch != branch() || (earlier.is_dirty && !(revision_.is_dirty && earlier.user == revision_.user));
  });
  Strings main_names{"main", "master", "trunk"};
  if (std::ranges::count(main_names, branch()) > 0) main_names = revision_.is_dirty ? Strings{branch()} : Strings();
  for (const std::string& name : main_names) {
    Revisions runs = latest_on(name);
    std::erase_if(runs, [](const auto& entry) { return entry.second.is_dirty; });
    if (runs.empty() || (!on_main_.empty() && runs.rbegin()->first < on_main_.rbegin()->first)) continue;
    on_main_ = std::move(runs);
    main_branch_ = name;
  }
}

EarlierRuns::Revisions EarlierRuns::latest_on(const std::string& branch) const {
  const auto label = [](const char* name) {
    return fmt::format("(SELECT value FROM labels WHERE run = id AND name = '{}')", name);
  };
  Revisions runs;
  for (Database::Rows row = database_.query(
           fmt::format("SELECT id, submitter, {}, {}, {} FROM {} AND coalesce({}, '') = ?5 ORDER BY {} DESC LIMIT ?4",
                       label(branch_label), label(commit_label), label(dirty_label), earlier_runs(branch),
                       label(folder_label), run_column(branch)),
           project_, revision_.run, branch, test_figures::runs_in_window, folder_);
       row.next();) {
    runs[row.integer(0)] = {row.integer(0), row.text(1), row.text(2), row.text(3), row.text(4) == "true"};
  }
  return runs;
}

EarlierRuns::Fates EarlierRuns::fates_in(const Revisions& runs, const std::string& branch, const std::string& stable_id,
                                         const std::string& configuration) const {
  Fates fates;
  if (runs.empty()) return fates;
  for (Database::Rows row = database_.query(
           fmt::format("SELECT id, outcome FROM {} AND {} >= ?4 AND r.run = id AND test = ?5 AND configuration = ?6",
                       earlier_runs(branch, "CROSS JOIN results r"), run_column(branch)),
           project_, revision_.run, branch, runs.begin()->first, stable_id, configuration);
       row.next();) {
    const auto run = runs.find(row.integer(0));
    const Outcome outcome = outcome_named(row.text(1)).value_or(Outcome::not_run);
    if (run == runs.end() || !was_executed(outcome)) continue;
    Fate& fate = fates[run->first];
    fate.revision = &run->second;
    fate.failed |= is_failure(outcome);
    fate.passed |= is_pass(outcome);
    fate.flaked |= outcome == Outcome::flaky;
  }
  return fates;
}

Standing EarlierRuns::standing_in(const Fates& fates) {
  // A rerun of a commit that the branch has left behind does not say how the branch stands.
  std::set<RunId> of_old_commits;
  std::set<std::string> commits;
  std::string newest;
  for (auto oldest = fates.rbegin(); oldest != fates.rend(); ++oldest) {
    const std::string code = oldest->second.revision->code();
    if (code.empty()) continue;
    if (commits.insert(code).second) newest = code;
    if (code != newest) of_old_commits.insert(oldest->first);
  }
  Standing standing;
  for (const auto& [run, fate] : fates) {
    if (of_old_commits.contains(run)) continue;
    (fate.failed ? standing.failing_since : standing.last_passed) = *fate.revision;
    if (!fate.failed) break;
  }
  return standing;
}

std::size_t EarlierRuns::count_flaky(const Fates& fates) {
  std::set<std::string> good_commits;
  for (const auto& [run, fate] : fates) {
    if (fate.passed && !fate.revision->code().empty()) good_commits.insert(fate.revision->code());
  }
  return static_cast<std::size_t>(std::ranges::count_if(fates, [&](const auto& entry) {
    const Fate& fate = entry.second;
    return fate.flaked || (fate.failed && (fate.passed || good_commits.contains(fate.revision->code())));
  }));
}

Precedent EarlierRuns::of(const std::string& stable_id, const std::string& configuration) const {
  const Fates all = fates_in(in_project_, {}, stable_id, configuration);
  const auto same_code = std::ranges::find_if(all, [&](const auto& entry) {
    const Fate& fate = entry.second;
    return fate.passed && !revision_.code().empty() && fate.revision->code() == revision_.code();
  });
  const Fates own = fates_in(on_branch_, branch(), stable_id, configuration);
  const Fates of_main = fates_in(on_main_, main_branch_, stable_id, configuration);
  std::optional<Revision> failed_at_same_commit;
  for (const auto& [run, fate] : of_main.empty() ? own : of_main) {
    if (fate.failed && !revision_.commit.empty() && fate.revision->code() == revision_.commit)
      failed_at_same_commit = *fate.revision;
  }
  return {standing_in(own),
          standing_in(of_main),
          same_code != all.end() ? std::optional(same_code->first) : std::nullopt,
          failed_at_same_commit,
          all.size(),
          count_flaky(all)};
}

std::size_t count_unindexed(Database& database, const RunRecord& run) {
  Database::Rows row = database.query(
      "SELECT count(*) FROM runs WHERE results_state = 'pending' AND project = ? AND id < ? AND purpose = 0 AND "
      "is_load = 0 AND exit_code IS NOT NULL",
      run.project, run.id);
  return row.next() ? static_cast<std::size_t>(row.integer(0)) : 0;
}

}  // namespace muster::precedents
