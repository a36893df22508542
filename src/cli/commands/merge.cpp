#include <fmt/core.h>

#include <algorithm>
#include <map>

#include <set>
#include <tuple>
#include "cli/commands/commands.h"
#include "client/report_files.h"
#include "model/plan/labels.h"
#include "reports/ci.h"
#include "reports/files/html.h"
#include "reports/files/json_reader.h"
#include "reports/reports.h"
#include "reports/terminal.h"

namespace muster::cli {
namespace {

/// The shards divided the listed tests, and their reports hold cases in place of some.
std::size_t count_listed_tests(const RunView& view) {
  const auto key = [](const TestView& test) {
    return std::tuple(test.source, test.listed.repetition,
                      std::string_view(test.parent.empty() ? test.listed.name : test.parent));
  };
  std::set<std::tuple<std::size_t, std::uint32_t, std::string_view>> parents;
  for (const TestView& test : view.tests) {
    if (!test.parent.empty()) parents.insert(key(test));
  }
  return parents.size() +
         std::ranges::count_if(view.tests, [&](const TestView& test) { return !parents.contains(key(test)); });
}

/// Whatever keeps the reports from being one whole run.
Strings faults_of(const Strings& files, const std::vector<ReportedRun>& runs, std::size_t tests) {
  Strings faults;
  const Sharded whole{1, 1, static_cast<std::uint32_t>(tests)};
  const Sharded first = runs.front().shard.value_or(whole);
  std::map<std::uint32_t, Strings> by_index;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const Sharded shard = runs[index].shard.value_or(whole);
    by_index[shard.index].push_back(files[index]);
    if (shard.count != first.count || shard.fingerprint != first.fingerprint) {
      faults.push_back(
          fmt::format("{} and {} are shards of different runs; every job needs the same build, plan, configurations, "
                      "options, --timings and number of shards",
                      files.front(), files[index]));
    }
  }
  for (std::uint32_t index = 1; index <= std::min(first.count, 100'000U); ++index) {
    const Strings& holders = by_index[index];
    if (holders.empty()) faults.push_back(fmt::format("shard {} of {} is missing", index, first.count));
    if (holders.size() > 1) {
      faults.push_back(
          fmt::format("shard {} of {} is doubled: it is in {}", index, first.count, join(holders, " and ")));
    }
  }
  if (faults.empty() && tests < first.tests_in_all) {
    faults.push_back(fmt::format("the shards hold {} of the {} tests that were split", tests, first.tests_in_all));
  }
  return faults;
}

/// A report that names no commit differs from none.
Strings faults_of_commits(const Strings& files, const std::vector<ReportedRun>& runs) {
  std::map<std::string, Strings> by_commit;
  for (std::size_t index = 0; index < runs.size(); ++index) {
    const StringMap& labels = runs[index].run.labels;
    if (labels.contains(commit_label)) by_commit[labels.at(commit_label)].push_back(files[index]);
  }
  if (by_commit.size() < 2) return {};
  Strings commits;
  for (const auto& [commit, holders] : by_commit)
    commits.push_back(fmt::format("{} in {}", commit, join(holders, " and ")));
  return {fmt::format("the shards are of different commits ({}); every job needs the same one", join(commits, ", "))};
}

ExitCode merge_reports(const Strings& files, const Strings& reports) {
  client::check_reports(reports);
  client::clear_reports(reports, files);
  RunView view;
  std::vector<ReportedRun> runs;
  runs.reserve(files.size());
  for (const std::string& file : files) runs.push_back(read_json_report(file, view, has_html_report(reports)));
  client::clear_reports(reports);

  view.run = runs.front().run;
  Seconds longest_s = 0;
  for (const ReportedRun& shard : runs) {
    view.run.created_at = std::min(view.run.created_at, shard.run.created_at);
    longest_s = std::max(longest_s, shard.run.duration_s);
    std::erase_if(view.run.labels, [&](const auto& label) { return std::ranges::count(shard.run.labels, label) == 0; });
  }
  view.apply(RunBegan{.minimum_tests = runs.front().minimum_tests});
  for (const std::string& fault : faults_of_commits(files, runs)) view.apply(Problem{.message = fault});
  for (const std::string& fault : faults_of(files, runs, count_listed_tests(view)))
    view.apply(Problem{.message = fault});
  for (std::size_t index = 0; index < runs.size(); ++index) {
    // A report does not hold all that its run knew, such as that it was cancelled.
    if (runs[index].run.exit_code == 0 || view.account().exit_code() != ExitCode::passed) continue;
    view.apply(Problem{Severity::incomplete, "", files[index] + " is of a run that did not pass"});
  }
  for (Problem& problem : view.account().shortfalls()) view.apply(std::move(problem));
  view.apply(RunEnded{static_cast<std::int32_t>(view.account().exit_code()), longest_s});

  for (const std::string& report : reports) write_report(view, report);
  Screen screen(stdout);
  Terminal(view, screen, Detail::quiet, false).summarise();
  tell_ci_service(view, {}, [] { return std::vector<Suite>(); });
  return view.exit_code();
}

}  // namespace

void add_merge_command(Command& muster) {
  Command& command = muster.add_command("merge", "Join the JSON reports of a sharded run");
  auto& files = command.own<Strings>();
  auto& reports = command.own<Strings>();
  command.action = [&] { return merge_reports(files, reports); };
  command.option("reports", &files, "FILE...", "One from each shard").required();
  command.option("--report", &reports, "FILE", "Write the joined report: .json, .xml (JUnit), .trx or .html");
}

}  // namespace muster::cli
