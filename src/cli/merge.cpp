#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "cli/commands.h"
#include "reports/json_reader.h"
#include "reports/reports.h"
#include "reports/terminal.h"

namespace muster::cli {
namespace {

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
          fmt::format("{} and {} split different tests, or split them differently; every job needs the same "
                      "build, filter, --timings and number of shards",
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

/// The codes of `muster run`, from the one that matters most.
ExitCode worst_of(const std::vector<ReportedRun>& runs) {
  const auto any = [&](ExitCode code) {
    return std::ranges::any_of(runs,
                               [&](const ReportedRun& shard) { return shard.run.exit_code == static_cast<int>(code); });
  };
  if (any(ExitCode::failed)) return ExitCode::failed;
  if (any(ExitCode::incomplete) || any(ExitCode::cancelled)) return ExitCode::incomplete;
  return any(ExitCode::no_tests) ? ExitCode::no_tests : ExitCode::passed;
}

}  // namespace

ExitCode merge_reports(const Strings& files, const Strings& reports) {
  RunView view;
  std::vector<ReportedRun> runs;
  runs.reserve(files.size());
  for (const std::string& file : files) runs.push_back(read_json_report(file, view));
  for (const std::string& report : reports) prepare_report(report);

  view.run = runs.front().run;
  Seconds longest_s = 0;
  for (const ReportedRun& shard : runs) {
    view.run.created_at = std::min(view.run.created_at, shard.run.created_at);
    longest_s = std::max(longest_s, shard.run.duration_s);
  }
  const Strings faults = faults_of(files, runs, view.tests.size());
  for (const std::string& fault : faults) view.apply(Problem{.message = fault});
  const bool failed = !faults.empty() || std::ranges::any_of(view.tests, &TestView::fails_run);
  view.apply(RunEnded{static_cast<std::int32_t>(failed ? ExitCode::failed : worst_of(runs)), longest_s});

  for (const std::string& report : reports) write_report(view, report);
  Screen screen(stdout);
  Terminal(view, screen, Detail::quiet, false).summarise();
  return view.exit_code();
}

}  // namespace muster::cli
