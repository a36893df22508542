// The API for what many runs say together of a test, a project or the lab, and for what one run would take elsewhere.

#include <algorithm>

#include "controller/api/api.h"
#include "controller/api/json.h"
#include "reports/prediction/prediction.h"
#include "store/tables/indexer.h"
#include "store/tables/run_figures.h"
#include "store/tables/test_figures.h"

namespace muster {
namespace {

constexpr std::uint64_t most_tests_with_figures = 100;
constexpr std::size_t most_search_words = 8;
constexpr std::uint64_t most_periods = 400;
constexpr Seconds day_s = 24 * 3600;

Json json_of_figures(const test_figures::Figures& test) {
  return {{"project", test.project},
          {"source", test.source},
          {"name", test.name},
          {"runs", test.runs},
          {"failed_runs", test.failed_runs},
          {"red_runs", test.red_runs},
          {"flaky_runs", test.flaky_runs},
          {"total_s", test.total_s},
          {"mean_s", test.mean_s},
          {"longest_s", test.longest_s}};
}

Json json_of_figures(const std::vector<test_figures::Figures>& tests) {
  Json listed = Json::array();
  for (const test_figures::Figures& test : tests) listed.push_back(json_of_figures(test));
  return listed;
}

Json number_or_null(std::optional<Seconds> value) { return value ? Json(*value) : Json(); }

std::size_t tests_wanted(const Call& call) { return std::min(call.number("limit", 20), most_tests_with_figures); }

/// False while some runs lack their result rows, which they are then about to get.
bool is_indexed(Services& services) {
  const bool is_behind = result_tables::has_pending(*services.reader.read());
  if (is_behind) services.indexer->start_catching_up();
  return !is_behind;
}

void list_projects(Services& services, Call& call) {
  const std::vector<run_figures::ProjectRuns> found = run_figures::projects(*services.reader.read(), call.project({}));
  Json projects = Json::array();
  for (const run_figures::ProjectRuns& project : found)
    projects.push_back({{"name", project.name}, {"runs", project.runs}, {"latest_run", project.latest}});
  call.respond({200, dump(projects)});
}

void rank_recent_tests(Services& services, Call& call) {
  const bool is_complete = is_indexed(services);
  const test_figures::Rankings found =
      test_figures::rank(*services.reader.read(), call.project_to_run_in(call.query["project"]), tests_wanted(call));
  Json slower = Json::array();
  for (const test_figures::Slowdown& slowdown : found.slower) {
    slower.push_back(json_of_figures(slowdown.test));
    slower.back().update({{"before_s", slowdown.before_s}, {"now_s", slowdown.now_s}});
  }
  call.respond({200, dump({{"complete", is_complete},
                           {"runs", found.runs},
                           {"failing", json_of_figures(found.failing)},
                           {"flaky", json_of_figures(found.flaky)},
                           {"costly", json_of_figures(found.costly)},
                           {"slower", slower}})});
}

void search_tests(Services& services, Call& call) {
  Strings words = split(call.query["q"], ' ');
  std::erase(words, "");
  if (words.size() > most_search_words) throw InputError("a search has at most 8 words");
  const bool is_complete = is_indexed(services);
  const std::vector<test_figures::Figures> found =
      test_figures::search(*services.reader.read(), call.project(call.query["project"]), words, tests_wanted(call));
  call.respond({200, dump({{"complete", is_complete}, {"tests", json_of_figures(found)}})});
}

void list_periods(Services& services, Call& call) {
  const std::uint64_t days = call.number("days", 1);
  const std::uint64_t count = call.number("count", 1);
  if (days == 0 || count > most_periods) throw InputError("ask for up to 400 periods of at least a day");
  const bool is_complete = is_indexed(services);
  const std::vector<run_figures::Period> found =
      run_figures::periods(*services.reader.read(),
                           {call.project(call.query["project"]), call.query["branch"],
                            static_cast<Seconds>(call.number("from", 0)), static_cast<double>(days) * day_s, count});
  Json periods = Json::array();
  for (const run_figures::Period& period : found) {
    periods.push_back({{"from", format_timestamp(period.from)},
                       {"runs", period.runs},
                       {"passed", period.passed},
                       {"cancelled", period.cancelled},
                       {"median_duration_s", number_or_null(period.median_duration_s)},
                       {"median_queued_s", number_or_null(period.median_queued_s)},
                       {"testing_s", period.testing_s},
                       {"saved_s", period.saved_s}});
  }
  call.respond({200, dump({{"complete", is_complete}, {"periods", periods}})});
}

void predict_run(Services& services, Call& call) {
  const RunRecord run = run_of(services, call);
  const Prediction prediction =
      predict(view_of(services, run), services.reader.plan(run.id), services.hub.fleet(), services.private_lab);
  Json sizes = Json::array();
  for (const PredictedSize& size : prediction.sizes)
    sizes.push_back({{"count", size.count}, {"duration_s", size.duration_s}});
  call.respond({200, dump({{"unit", services.private_lab ? "slot" : "agent"},
                           {"used", prediction.used},
                           {"sizes", sizes},
                           {"why_none", prediction.why_none}})});
}

}  // namespace

std::vector<Route> figure_routes() {
  const std::vector readers{TokenRole::viewer, TokenRole::user, TokenRole::admin};
  return {{"GET", "projects", readers, list_projects},
          {"GET", "rankings", readers, rank_recent_tests},
          {"GET", "tests", readers, search_tests},
          {"GET", "periods", readers, list_periods},
          {"GET", "runs/*/prediction", readers, predict_run, 0, WorkerPool::files}};
}

}  // namespace muster
