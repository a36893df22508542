// The API that the dashboard draws runs and tests from, and Prometheus its metrics.

#include <fmt/core.h>

#include <map>

#include "controller/api/api.h"
#include "controller/pools.h"
#include "model/stable_id.h"
#include "protocol/codec.h"
#include "reports/run_log.h"
#include "reports/run_presenter.h"
#include "store/tables/indexer.h"

namespace muster {
namespace {

constexpr std::size_t log_page_bytes = std::size_t{512} * 1024;
constexpr std::size_t most_live_runs_counted = 100'000;

void read_log(Services& services, Call& call) {
  const RunRecord run = run_of(services, call);
  std::uint64_t position = call.number("from", 0);
  RunLog log;
  for (const std::string& batch : services.reader.batches(run.id, position, log_page_bytes)) {
    std::size_t index = 0;
    for (const RunEvent& event : decode<EventBatch>(batch).events)
      log.add(event, fmt::format("{}-{}", position, index++));
    ++position;
  }
  call.respond({200, log.json(summary_of(services, run), position)});
}

void read_output(Services& services, Call& call) {
  const Strings key = split(call.query["key"], '-');
  call.query = {{"batch", key.front()}, {"event", key.size() > 1 ? key[1] : ""}, {"case", key.back()}};
  const Strings batches = services.reader.batches(run_of(services, call).id, call.number("batch", 0), 1);
  const EventBatch batch = batches.empty() ? EventBatch() : decode<EventBatch>(batches.front());
  const std::uint64_t index = call.number("event", 0);
  const auto* ended = index < batch.events.size() ? std::get_if<AttemptEnded>(&batch.events[index]) : nullptr;
  const bool is_of_case = key.size() > 2;
  if (ended == nullptr || (is_of_case && call.number("case", 0) >= ended->attempt.cases.size()))
    throw Refusal(404, "the run has no output with that key");
  if (!is_of_case) return call.respond({200, output_json(ended->attempt.message, ended->attempt.output)});
  const CaseAttempt& one = ended->attempt.cases[call.number("case", 0)];
  call.respond({200, output_json(one.message, one.output)});
}

void read_artifact(Services& services, Call& call) {
  const fs::path path = services.file_store.artifacts(run_of(services, call).id).path_of(call.query["hash"]);
  if (!fs::exists(path)) throw Refusal(410, "the run has no such artifact, or it is no longer kept");
  if (fs::file_size(path) > net::most_message_bytes) {
    throw Refusal(413, "the artifact is too large for a browser",
                  "get it with `muster runs export RUN --artifacts DIR`");
  }
  if (call.number("check", 0) != 0) return call.respond({200, "{}"});
  call.respond({200, read_file(path), "application/octet-stream"});
}

void find_results(Services& services, Call& call) {
  const result_tables::PastAttempts found =
      result_tables::attempts_of(*services.reader.read(), call.project_to_run_in(call.query["project"]),
                                 stable_test_id(call.query["source"], call.query["name"]));
  if (!found.complete) services.indexer->start_catching_up();
  Strings results;
  for (const result_tables::PastAttempt& result : found.attempts) {
    results.push_back(fmt::format(
        R"({{"run":{},"test":{},"at":"{}","outcome":"{}","duration_s":{},"agent":{},"configuration":{},"after":{}}})",
        result.run, result.test, format_timestamp(result.run_created_at), result.outcome, result.duration_s,
        json_string(result.agent), json_string(result.configuration), json_string(result.after)));
  }
  call.respond({200, fmt::format(R"({{"complete":{},"results":[{}]}})", found.complete, join(results, ","))});
}

/// Prometheus wants all the lines of a name together.
std::string gauges_of_runs(Services& services, const std::vector<RunRecord>& runs) {
  StringMap by_name;
  for (const RunRecord& run : runs) {
    const RunView view = run.is_load ? view_of(services, run) : RunView();
    for (const Gauge& gauge : view.presenter ? view.presenter->gauges() : std::vector<Gauge>()) {
      std::string& text = by_name[gauge.name];
      if (text.empty()) text = fmt::format("# HELP muster_{0} {1}\n# TYPE muster_{0} gauge\n", gauge.name, gauge.help);
      text += fmt::format("muster_{}{{run=\"{}\"", gauge.name, run.id);
      for (const auto& [name, value] : gauge.labels) {
        text += fmt::format(",{}=\"{}\"", name,
                            replace_all(replace_all(printable_line(value), "\\", "\\\\"), "\"", "\\\""));
      }
      text += fmt::format("}} {}\n", gauge.value);
    }
  }
  std::string all;
  for (const auto& [name, text] : by_name) all += text;
  return all;
}

void read_metrics(Services& services, Call& call) {
  std::map<std::string_view, std::size_t> agents{
      {"ready", 0}, {"running", 0}, {"restarting", 0}, {"offline", 0}, {"disconnected", 0}};
  std::size_t slots = 0;
  std::size_t busy_slots = 0;
  for (const AgentState& member : services.hub.fleet()) {
    ++agents[member.state()];
    slots += member.takes_work() ? member.profile.slots : 0;
    busy_slots += member.busy_slots();
  }
  const std::vector<RunRecord> live =
      services.reader.runs({.project = call.caller.project, .most = most_live_runs_counted, .live_only = true});
  std::size_t unsettled = 0;
  for (const RunRecord& run : live) unsettled += run.tests - run.settled;

  std::string text;
  const auto declare = [&](std::string_view name, std::string_view help) {
    text += fmt::format("# HELP muster_{0} {1}\n# TYPE muster_{0} gauge\n", name, help);
  };
  const auto gauge = [&](std::string_view name, std::string_view help, std::size_t value) {
    declare(name, help);
    text += fmt::format("muster_{} {}\n", name, value);
  };
  declare("agents", "Agents in each state.");
  for (const auto& [state, count] : agents) text += fmt::format("muster_agents{{state=\"{}\"}} {}\n", state, count);
  gauge("slots", "Slots of the agents that take work.", slots);
  gauge("busy_slots", "Slots in use.", busy_slots);
  gauge("live_runs", "Runs that are running or waiting.", live.size());
  gauge("unsettled_tests", "Listed tests of live runs that have no verdict yet.", unsettled);
  gauge("store_writable", "1 while results can be stored.", services.hub.store_trouble().empty() ? 1 : 0);
  const std::vector<PoolStatus> statuses = services.pools->statuses();
  const auto pool_gauge = [&](std::string_view name, std::string_view help, std::uint32_t pools::Counts::* count) {
    if (!statuses.empty()) declare(name, help);
    for (const PoolStatus& status : statuses)
      text += fmt::format("muster_{}{{pool=\"{}\"}} {}\n", name, status.pool.name, status.counts.*count);
  };
  pool_gauge("pool_desired_agents", "Agents that the predicted work needs of a pool.", &pools::Counts::desired);
  pool_gauge("pool_agents", "A pool's agents that take work.", &pools::Counts::agents);
  pool_gauge("pool_starting_agents", "A pool's agents that have yet to join.", &pools::Counts::starting);
  pool_gauge("pool_failures", "A pool's failures in a row.", &pools::Counts::failures);
  call.respond({200, text + gauges_of_runs(services, live), "text/plain; version=0.0.4"});
}

}  // namespace

std::vector<Route> dashboard_routes() {
  const std::vector readers{TokenRole::viewer, TokenRole::user, TokenRole::admin};
  return {{"GET", "runs/*/log", readers, read_log},
          {"GET", "runs/*/output", readers, read_output},
          {"GET", "runs/*/artifact", readers, read_artifact, 0, WorkerPool::files},
          {"GET", "results", readers, find_results},
          {"GET", "metrics", readers, read_metrics}};
}

}  // namespace muster
