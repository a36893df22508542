// The API for runs, their files and the history of tests.

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <sstream>
#include <thread>

#include "base/crypto.h"
#include "base/log.h"
#include "controller/api/api.h"
#include "controller/api/json.h"
#include "model/load_testing.h"
#include "model/plan/labels.h"
#include "protocol/codec.h"
#include "reports/rerun.h"
#include "reports/run_log.h"
#include "reports/run_presenter.h"
#include "store/tables/indexer.h"
#include "store/tables/run_figures.h"

namespace muster {
namespace {

constexpr std::size_t page_bytes = std::size_t{4} << 20;
constexpr std::size_t most_plan_bytes = std::size_t{64} << 20;
constexpr std::size_t most_options_bytes = 1024;
constexpr std::size_t most_secrets_bytes = std::size_t{2} << 20;
constexpr std::size_t longest_title = 1000;
constexpr std::uint64_t most_listed = 10'000;
constexpr std::chrono::milliseconds pause_while_in_doubt{250};

template <class Message>
net::Response binary(const Message& message) {
  return {200, encode(message), net::binary_type};
}

/// Nothing if another request with its key came first. A run that is stored must be scheduled, so after a commit whose
/// reply was lost this waits until the database can say what became of it.
std::optional<RunId> store_run(Services& services, const SubmitRequest& request, const std::string& user) {
  const std::scoped_lock lock(services.adding_run);
  for (bool in_doubt = false;; std::this_thread::sleep_for(pause_while_in_doubt)) {
    try {
      const std::optional<RunId> id =
          services.writer.add_run(request, user, services.private_lab ? services.owner : "");
      return id || !in_doubt ? id : services.writer.run_with_key(request.key, user);
    } catch (const Outage& outage) {
      in_doubt |= dynamic_cast<const CommitInDoubt*>(&outage) != nullptr;
      if (!in_doubt || services.stopping) throw;
    }
  }
}

void check_secrets(const Plan& plan, const StringMap& secrets) {
  for (const std::string& name : plan.secrets) {
    if (secrets.contains(name)) continue;
    throw InputError(fmt::format("the run needs the secret {}, whose value is never stored", name),
                     fmt::format("set that variable in a terminal, and add --secret {} to the command", name));
  }
  if (secrets.size() != plan.secrets.size())
    throw InputError("the run was given a secret that its plan does not name", "leave that --secret out");
}

SubmitReply start_run(Services& services, const Call& call, SubmitRequest request) {
  if (const std::optional<RunId> earlier = services.reader.run_with_key(request.key, call.caller.name)) {
    return {*earlier};
  }
  Plan& plan = request.plan;
  plan.project = call.project_to_run_in(plan.project);
  if (plan.title.size() > longest_title) plan.title = valid_utf8(plan.title.substr(0, longest_title)) + "...";
  validate(plan);
  validate_labels(request.labels);
  check_secrets(plan, request.secrets);
  const auto claim = services.file_store.claim({plan.project, plan.manifest});
  if (!claim->missing.empty()) return {.missing = claim->missing};
  services.hooks.review(plan, call.caller.name);

  apply_quarantines(services, plan, request.labels);
  if (plan.every_agent) replicate(plan, services.hub.fleet());
  std::vector<History> history = services.reader.history(plan);
  if (request.key.empty()) request.key = random_hex(16);
  std::optional<RunId> id = store_run(services, request, call.caller.name);
  if (id) {
    log_info(fmt::format("run {} submitted by {}: {}", *id, call.caller.name, plan.title));
    services.hub.submit({.id = *id,
                         .user = call.caller.name,
                         .plan = std::move(plan),
                         .history = std::move(history),
                         .secrets = std::move(request.secrets)},
                        request.detach);
  } else {
    id = services.reader.run_with_key(request.key, call.caller.name);
  }
  if (!id) throw InputError("the request's key belongs to another user's run");
  return {*id};
}

void submit(Services& services, Call& call) {
  call.respond(binary(start_run(services, call, decode<SubmitRequest>(call.body))));
}

void rerun(Services& services, Call& call) {
  const RunRecord run = run_of(services, call);
  if (services.private_lab)
    throw InputError("a local run is rerun in a terminal", fmt::format("run `muster runs rerun {}`", run.id));
  if (!run.exit_code) throw InputError(fmt::format("run {} has not ended", run.id));
  Plan plan = services.reader.plan(run.id);
  if (!call.body.empty() && parse_object(call.body, {"failed_only"}).value("failed_only", false))
    narrow_to_failures(plan, view_of(services, run));
  const SubmitReply reply = start_run(services, call, {std::move(plan), true, "", run.labels});
  if (!reply.missing.empty())
    throw Refusal(410, "the run's files are no longer kept", "start it afresh with `muster run --remote`");
  call.respond({200, summary_of(services, services.reader.run(reply.run).value())});
}

void show_load(Services& services, Call& call) {
  const RunRecord run = run_of(services, call);
  if (!run.is_load) throw Refusal(404, fmt::format("run {} is not a load run", run.id));
  RunView view = view_of(services, run);
  if (!view.presenter) view.presenter = load_testing().make_presenter();
  std::ostringstream report;
  view.presenter->write_json(view, report);
  call.respond({200, std::move(report).str()});
}

/// The outcomes are null until the run has its result rows.
std::string summary_with_outcomes(Services& services, const RunRecord& run) {
  Json summary = Json::parse(summary_of(services, run));
  Json& outcomes = summary["outcomes"];
  if (const std::optional<run_figures::Outcomes> counts = run_figures::outcomes_of(*services.reader.read(), run.id)) {
    for (std::size_t index = 0; index < counts->size(); ++index)
      outcomes[std::string(outcome_names.at(index))] = counts->at(index);
  } else if (run.exit_code) {
    services.indexer->start_catching_up();
  }
  return dump(summary);
}

std::vector<ExitCode> exit_codes_of_state(const std::string& state) {
  std::vector<ExitCode> codes{ExitCode::passed,     ExitCode::failed,   ExitCode::bad_input,
                              ExitCode::incomplete, ExitCode::no_tests, ExitCode::cancelled};
  std::erase_if(codes,
                [&](ExitCode code) { return state_of({.exit_code = static_cast<std::int32_t>(code)}) != state; });
  if (codes.empty() && !state.empty())
    throw InputError("an ended run's state is passed, failed, incomplete, empty or cancelled");
  return codes;
}

void list_runs(Services& services, Call& call) {
  constexpr std::string_view label_prefix = "label.";
  RunQuery query{call.project(call.query["project"]), std::min(call.number("limit", 20), most_listed),
                 static_cast<RunId>(call.number("before", 0)), call.number("live", 0) != 0, call.query["user"]};
  query.exit_codes = exit_codes_of_state(call.query["state"]);
  query.created_from = static_cast<Seconds>(call.number("from", 0));
  query.created_before = static_cast<Seconds>(call.number("until", 0));
  for (const auto& [name, value] : call.query) {
    if (name.starts_with(label_prefix)) query.labels.emplace(name.substr(label_prefix.size()), value);
  }
  validate_labels(query.labels);
  Strings runs;
  const auto summarise = call.number("outcomes", 0) != 0 ? summary_with_outcomes : summary_of;
  for (const RunRecord& run : services.reader.runs(query)) runs.push_back(summarise(services, run));
  call.respond({200, fmt::format("[{}]", join(runs, ","))});
}

void show_run(Services& services, Call& call) { call.respond({200, summary_of(services, run_of(services, call))}); }

void show_plan(Services& services, Call& call) {
  call.respond(binary(services.reader.plan(run_of(services, call).id)));
}

/// A client pulls a run's events at its own pace, so a slow one costs the controller nothing.
void read_events(Services& services, Call& call) {
  RunPage page{run_of(services, call)};
  const Hub::Snapshot seen = services.hub.look_at(page.run.id);
  page.progress = seen.progress;
  page.batches = services.reader.batches(page.run.id, call.number("from", 0), page_bytes);
  if (const std::string trouble = services.hub.store_trouble(); !trouble.empty()) {
    constexpr Seconds longest_wait_for_room_s = 30;  // Then the client's own patience begins.
    if (services.private_lab || services.hub.time_in_store_trouble() > longest_wait_for_room_s)
      throw Error("cannot store results: " + trouble);
    page.progress = Progress{.waiting_for = "the controller's store: " + trouble};
  }
  if (!page.batches.empty() || page.run.exit_code || call.number("wait", 0) == 0) {
    call.respond(binary(page));
    return;
  }
  call.query.erase("wait");
  services.hub.watch(page.run.id, seen, [&services, call] {
    services.workers.post(
        [&services, again = call]() mutable { answer_errors(again.respond, [&] { read_events(services, again); }); });
  });
}

void cancel_run(Services& services, Call& call) {
  const RunRecord run = run_of(services, call);
  if (call.caller.role != TokenRole::admin && run.user != call.caller.name) {
    throw Refusal(403, fmt::format("run {} belongs to {}", run.id, run.user),
                  "only they or an administrator can cancel it");
  }
  // Stored too, for a controller that resumes the run and for a local run, which lives in another process.
  if (!run.exit_code) {
    services.hub.cancel(run.id, "the run was cancelled");
    services.writer.request_cancel(run.id);
    if (run.user != call.caller.name)
      record_action(services, call, fmt::format("cancelled run {} of {}", run.id, run.user));
  }
  call.respond({200, dump(json_of(run))});
}

void supply_secrets(Services& services, Call& call) {
  const RunRecord run = run_of(services, call);
  if (run.user != call.caller.name)
    throw Refusal(403, fmt::format("run {} belongs to {}", run.id, run.user), "only they can supply its secrets");
  StringMap secrets = decode<SecretsRequest>(call.body).secrets;
  check_secrets(services.reader.plan(run.id), secrets);
  services.hub.supply_secrets(run.id, std::move(secrets));
  call.respond({200, "{}"});
}

/// The histories that a call asks about. A repository has its own, and those of the default project that it has not
/// yet taken over.
void for_each_history(Services& services, Call& call,
                      const std::function<void(const std::string& project, const History&)>& visit) {
  const std::string project = call.project(call.query["project"]);
  const std::string& repository = call.query["repository"];
  if (!project.empty() || repository.empty()) return services.reader.for_each_history(project, visit);
  std::set<std::pair<std::string, std::string>> seen;
  for (const std::string& each : {repository, std::string(default_project)}) {
    services.reader.for_each_history(each, [&](const std::string& owner, const History& history) {
      if (seen.emplace(history.source, history.configuration).second) visit(owner, history);
    });
  }
}

void rank_tests(Services& services, Call& call) {
  const bool flaky = call.item == "flaky";
  if (!flaky && call.item != "slow") throw Refusal(404, "tests are ranked as flaky or slow");
  const std::uint64_t most = std::min(call.number("limit", 20), most_listed);
  std::multimap<double, Json, std::greater<>> ranked;
  for_each_history(services, call, [&](const std::string& project, const History& history) {
    const auto rank = [&](const std::string& name, const std::string& suffix, const auto& test) {
      const double score = flaky ? static_cast<double>(test.flakes) / test.runs : test.duration_s;
      if (most == 0 || (flaky && score == 0) || (ranked.size() == most && score <= ranked.rbegin()->first)) return;
      ranked.emplace(score, Json{{"name", name + suffix},
                                 {"project", project},
                                 {"source", history.source},
                                 {"configuration", history.configuration},
                                 {"duration_s", test.duration_s},
                                 {"runs", test.runs},
                                 {"failures", test.failures},
                                 {"flakes", test.flakes}});
      if (ranked.size() > most) ranked.erase(std::prev(ranked.end()));
    };
    for (const TestHistory& test : history.tests) {
      if (!test.only_cases_count) rank(test.name, {}, test);
      for (const CaseHistory& one : test.cases) rank(test.name, one.suffix, one);
    }
  });
  Json tests = Json::array();
  for (const auto& [score, test] : ranked) tests.push_back(test);
  call.respond({200, dump(tests)});
}

}  // namespace

RunRecord run_of(Services& services, const Call& call) {
  std::optional<RunRecord> run;
  if (call.item == "last") {
    // A viewer starts no runs, and everybody on this machine's own store is one user.
    const bool owns_runs = call.caller.role != TokenRole::viewer && !services.private_lab;
    const std::vector<RunRecord> latest =
        services.reader.runs({.project = call.caller.project, .most = 1, .user = owns_runs ? call.caller.name : ""});
    if (latest.empty() && owns_runs) throw Refusal(404, "you have no runs yet", "`muster runs list` shows everybody's");
    if (latest.empty()) throw Refusal(404, "there are no runs yet");
    run = latest.front();
  } else if (const std::optional<double> id = parse_number(call.item); id && *id > 0 && *id < 1e15) {
    run = services.reader.run(static_cast<RunId>(*id));
  }
  if (!run || (!call.caller.project.empty() && run->project != call.caller.project)) {
    throw Refusal(404, "there is no run " + call.item, "`muster runs list` shows them");
  }
  return *run;
}

std::string summary_of(Services& services, const RunRecord& run) {
  const std::optional<Progress> progress = run.exit_code ? std::nullopt : services.hub.progress(run.id);
  return summary_json(run, progress ? &*progress : nullptr);
}

RunView view_of(Services& services, const RunRecord& run) {
  RunView view;
  view.run = run;
  services.reader.for_each_event(run.id, [&](RunEvent event) { view.apply(std::move(event)); });
  return view;
}

std::vector<Route> run_routes() {
  const std::vector readers{TokenRole::viewer, TokenRole::user, TokenRole::admin};
  const std::vector users{TokenRole::user, TokenRole::admin};
  return {{"POST", "runs", users, submit, most_plan_bytes, WorkerPool::submissions},
          {"GET", "runs", readers, list_runs},
          {"GET", "runs/*", readers, show_run},
          {"GET", "runs/*/events", readers, read_events},
          {"GET", "runs/*/plan", users, show_plan},
          {"POST", "runs/*/cancel", users, cancel_run},
          {"POST", "runs/*/secrets", users, supply_secrets, most_secrets_bytes},
          {"POST", "runs/*/rerun", users, rerun, most_options_bytes, WorkerPool::submissions},
          {"GET", "runs/*/load", readers, show_load},
          {"GET", "tests/*", readers, rank_tests}};
}

}  // namespace muster
