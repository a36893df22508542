// The commands that look at runs and history.

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/following.h"
#include "cli/output.h"
#include "cli/report_files.h"
#include "cli/repository.h"
#include "model/labels.h"
#include "platform/system.h"
#include "reports/reports.h"
#include "store/indexer.h"

namespace muster::cli {
namespace {

using nlohmann::json;

json fetch_listing(Lab& lab, const std::string& path, const Listing& listing) {
  std::string target = fmt::format("{}?limit={}&project={}", path, listing.limit, percent_encode(listing.project));
  for (const auto& [name, value] : parse_labels(listing.labels))
    target += fmt::format("&label.{}={}", name, percent_encode(value));
  return json::parse(lab.call("GET", target));
}

/// That of the current folder's repository. In a folder that is none and has had no run, that of all projects.
json fetch_ranking(const std::string& ranking, bool remote, const Listing& listing) {
  Lab lab(remote);
  const Repository here = repository_of(fs::current_path());
  lab.set_repository(here.name);
  if (!here.is_git && fetch_listing(lab, "tests/slow", {.limit = 1}).empty()) lab.set_repository({});
  return fetch_listing(lab, "tests/" + ranking, listing);
}

/// Prints a list from the API as it is, or as a table with one `row` for each item.
template <class Row>
ExitCode print_listing(const json& items, const Listing& listing, Strings heading, const char* if_empty, Row row) {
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

/// Writes what has been stored of a run to the files in `options`, and if asked to standard output.
ExitCode write_stored_run(const std::string& run, const RunOptions& options, bool prints_json) {
  check_reports(options.reports);
  Lab lab(options.remote);
  RunView view;
  follow(lab, lab.resolve(run), Follow::stored, view, nullptr);
  if (!options.artifacts.empty()) export_artifacts(lab, view, options.artifacts);
  if (prints_json) {
    write_json(view, std::cout);
    if (!std::cout.flush()) throw Error("cannot write the report to standard output");
  }
  if (!view.end) view.cut_short("the run had not ended when this report was written");
  for (const std::string& report : options.reports) write_report(view, report);
  return ExitCode::passed;
}

}  // namespace

ExitCode list_runs(bool remote, const Listing& listing) {
  Lab lab(remote);
  return print_listing(fetch_listing(lab, "runs", listing), listing,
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
      fetch_ranking(ranking, remote, listing), listing, {"TAKES", "RUNS", "FAILED", "FLAKY", "SOURCE", "TEST"},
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
  if (json) return write_stored_run(run, options, true);
  check_reports(options.reports);
  Lab lab(options.remote);
  present(lab, lab.resolve(run), Follow::stored, options);
  return ExitCode::passed;
}

ExitCode watch_run(const std::string& run, const RunOptions& options) {
  check_reports(options.reports);
  Lab lab(options.remote);
  const json record = json::parse(lab.call("GET", "runs/" + percent_encode(lab.resolve(run))));
  clear_reports(options.reports);
  return present(lab, record.at("id").dump(), Follow::watch, options);
}

ExitCode export_run(const std::string& run, const RunOptions& options) {
  return write_stored_run(run, options, options.reports.empty() && options.artifacts.empty());
}

ExitCode index_runs(bool remote) {
  if (remote) throw InputError("a controller indexes its runs by itself", "leave --remote out");
  const Lab lab(false);  // Makes the store, or upgrades it.
  const std::size_t runs = Indexer({platform::muster_home() / "local"}).catch_up();
  print_line(fmt::format("Indexed {}.", counted(runs, "run")));
  return ExitCode::passed;
}

ExitCode cancel_run(const std::string& run, bool remote) {
  Lab lab(remote);
  const json record = json::parse(lab.call("POST", fmt::format("runs/{}/cancel", percent_encode(lab.resolve(run)))));
  print_line(fmt::format("Run {} {}.", record.at("id").dump(),
                         record.at("exit_code").is_null() ? "is cancelled" : "had already ended"));
  return ExitCode::passed;
}

}  // namespace muster::cli
