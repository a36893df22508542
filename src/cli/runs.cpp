// The commands that look at runs and history.

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/following.h"
#include "cli/output.h"
#include "reports/reports.h"

namespace muster::cli {
namespace {

using nlohmann::json;

/// Prints a list from the API as it is, or as a table with one `row` for each item.
template <class Row>
ExitCode print_listing(const std::string& path, bool remote, const Listing& listing, Strings heading,
                       const char* if_empty, Row row) {
  const json items = json::parse(Lab(remote).call(
      "GET", fmt::format("{}?limit={}&project={}", path, listing.limit, percent_encode(listing.project))));
  std::vector<Strings> rows{std::move(heading)};
  for (const json& item : items) rows.push_back(row(item));
  if (listing.json) {
    print_line(items.dump(2, ' ', true));
  } else if (items.empty()) {
    print_line(if_empty);
  } else {
    print_table(rows);
  }
  return ExitCode::passed;
}

ExitCode print_json(Lab& lab, const std::string& run) {
  RunView view;
  follow(lab, run, Follow::stored, view, nullptr);
  write_json(view, std::cout);
  return ExitCode::passed;
}

}  // namespace

ExitCode list_runs(bool remote, const Listing& listing) {
  return print_listing("runs", remote, listing,
                       {"RUN", "STATE", "STARTED (UTC)", "TOOK", "TESTS", "FAILED", "PROJECT", "USER", "TITLE"},
                       "There are no runs yet.", [](const json& run) {
                         const bool live = run.at("exit_code").is_null();
                         return Strings{run.at("id").dump(),
                                        run.at("state"),
                                        replace_all(run.at("created_at").get<std::string>().substr(0, 19), "T", " "),
                                        live ? "" : format_duration(run.at("duration_s")),
                                        (live ? run.at("settled").dump() + "/" : "") + run.at("tests").dump(),
                                        run.at("failures").dump(),
                                        run.at("project"),
                                        run.at("user"),
                                        run.at("title")};
                       });
}

ExitCode rank_tests(const std::string& ranking, bool remote, const Listing& listing) {
  return print_listing(
      "tests/" + ranking, remote, listing, {"TAKES", "RUNS", "FAILED", "FLAKY", "SOURCE", "TEST"},
      ranking == "flaky" ? "No test has passed only on a retry." : "No test has run yet.", [](const json& test) {
        const std::string configuration = test.at("configuration");
        return Strings{format_duration(test.at("duration_s")),
                       test.at("runs").dump(),
                       test.at("failures").dump(),
                       test.at("flakes").dump(),
                       test.at("source"),
                       test.at("name").get<std::string>() + (configuration.empty() ? "" : " [" + configuration + "]")};
      });
}

ExitCode show_run(const std::string& run, const RunOptions& options, bool json) {
  prepare_reports(options);
  Lab lab(options.remote);
  if (json) return print_json(lab, run);
  present(lab, run, Follow::stored, options);
  return ExitCode::passed;
}

ExitCode watch_run(const std::string& run, const RunOptions& options) {
  prepare_reports(options);
  Lab lab(options.remote);
  return present(lab, run, Follow::watch, options);
}

ExitCode export_run(const std::string& run, const RunOptions& options) {
  prepare_reports(options);
  Lab lab(options.remote);
  if (options.reports.empty() && options.artifacts.empty()) return print_json(lab, run);
  RunView view;
  follow(lab, run, Follow::stored, view, nullptr);
  if (!view.end) view.cut_short("the run had not ended when this report was written");
  if (!options.artifacts.empty()) save_artifacts(lab, view, options.artifacts);
  for (const std::string& report : options.reports) write_report(view, report);
  return ExitCode::passed;
}

ExitCode cancel_run(const std::string& run, bool remote) {
  const json record = json::parse(Lab(remote).call("POST", fmt::format("runs/{}/cancel", percent_encode(run))));
  print_line(fmt::format("Run {} {}.", record.at("id").dump(),
                         record.at("exit_code").is_null() ? "is cancelled" : "had already ended"));
  return ExitCode::passed;
}

}  // namespace muster::cli
