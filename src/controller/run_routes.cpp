// The API for runs, their files and the history of tests.

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "controller/api.h"
#include "controller/json.h"
#include "files/manifest.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr std::size_t page_bytes = std::size_t{4} << 20;
constexpr std::uint64_t most_listed = 10'000;

template <class Message>
net::Response binary(const Message& message) {
  return {200, encode(message), net::binary_type};
}

RunRecord run_of(Services& services, const Call& call) {
  std::optional<RunRecord> run;
  if (call.item == "last") {
    const std::vector<RunRecord> latest = services.reader.runs(call.caller.project, 1);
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

Strings missing_content(const BlobStore& blobs, const std::string& manifest_hash) {
  if (manifest_hash.empty()) return {};
  if (!blobs.has(manifest_hash)) return {manifest_hash};
  const auto manifest = decode<Manifest>(read_file(blobs.path_of(manifest_hash)));
  validate(manifest);
  return blobs.missing(manifest);
}

void submit(Services& services, Call& call) {
  auto request = decode<SubmitRequest>(call.body);
  if (const std::optional<RunId> earlier = services.reader.run_with_key(request.key, call.caller.name)) {
    call.respond(binary(SubmitReply{*earlier}));
    return;
  }
  Plan& plan = request.plan;
  plan.project = call.project(plan.project);
  if (plan.project.empty()) plan.project = "default";
  validate(plan);
  if (Strings missing = missing_content(services.blobs, plan.manifest); !missing.empty()) {
    call.respond(binary(SubmitReply{.missing = std::move(missing)}));
    return;
  }
  services.hooks.review(plan, call.caller.name);

  if (plan.every_agent) replicate(plan, services.hub.fleet());
  std::vector<History> history = services.reader.history(plan);
  std::optional<RunId> id =
      services.writer.add_run(request, call.caller.name, services.private_lab ? services.owner : "");
  if (id) {
    log_info(fmt::format("run {} submitted by {}: {}", *id, call.caller.name, plan.title));
    services.hub.submit({*id, call.caller.name, std::move(plan), std::move(history)}, request.detach);
  } else {
    id = services.reader.run_with_key(request.key, call.caller.name);
  }
  if (!id) throw InputError("the request's key belongs to another user's run");
  call.respond(binary(SubmitReply{*id}));
}

void list_runs(Services& services, Call& call) {
  Json runs = Json::array();
  const std::uint64_t most = std::min(call.number("limit", 20), most_listed);
  for (const RunRecord& run : services.reader.runs(call.project(call.query["project"]), most))
    runs.push_back(json_of(run));
  call.respond({200, dump(runs)});
}

void show_run(Services& services, Call& call) { call.respond({200, dump(json_of(run_of(services, call)))}); }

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
    if (services.private_lab) throw Error("cannot store results: " + trouble);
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
  if (call.caller.role != Role::admin && run.user != call.caller.name) {
    throw Refusal(403, fmt::format("run {} belongs to {}", run.id, run.user),
                  "only they or an administrator can cancel it");
  }
  // Stored too, for a controller that resumes the run and for a local run, which lives in another process.
  if (!run.exit_code) {
    services.hub.cancel(run.id, "the run was cancelled");
    services.writer.request_cancel(run.id);
  }
  call.respond({200, dump(json_of(run))});
}

void put_blobs(Services& services, Call& call) {
  services.blobs.add(decode<Pack>(call.body));
  call.respond({200, "{}"});
}

void fetch_blobs(Services& services, Call& call) {
  const auto query = decode<BlobQuery>(call.body);
  call.respond(binary(read_pack(query.hashes, query.offset, [&](const std::string& hash) {
    if (!services.blobs.has(hash)) throw Refusal(404, "the controller has no file with the hash " + hash);
    return services.blobs.path_of(hash);
  })));
}

void rank_tests(Services& services, Call& call) {
  const bool flaky = call.item == "flaky";
  if (!flaky && call.item != "slow") throw Refusal(404, "tests are ranked as flaky or slow");
  const std::uint64_t most = std::min(call.number("limit", 20), most_listed);
  std::multimap<double, Json, std::greater<>> ranked;
  services.reader.for_each_history(call.project(call.query["project"]), [&](const History& history) {
    for (const TestHistory& test : history.tests) {
      const double score = flaky ? static_cast<double>(test.flakes) / test.runs : test.duration_s;
      if (most == 0 || (flaky && score == 0) || (ranked.size() == most && score <= ranked.rbegin()->first)) continue;
      ranked.emplace(score, Json{{"name", test.name},
                                 {"source", history.source},
                                 {"configuration", history.configuration},
                                 {"duration_s", test.duration_s},
                                 {"runs", test.runs},
                                 {"failures", test.failures},
                                 {"flakes", test.flakes}});
      if (ranked.size() > most) ranked.erase(std::prev(ranked.end()));
    }
  });
  Json tests = Json::array();
  for (const auto& [score, test] : ranked) tests.push_back(test);
  call.respond({200, dump(tests)});
}

}  // namespace

std::vector<Route> run_routes() {
  const std::vector readers{Role::viewer, Role::user, Role::admin};
  const std::vector users{Role::user, Role::admin};
  return {{"POST", "runs", users, submit},
          {"GET", "runs", readers, list_runs},
          {"GET", "runs/*", readers, show_run},
          {"GET", "runs/*/events", readers, read_events},
          {"GET", "runs/*/plan", users, show_plan},
          {"POST", "runs/*/cancel", users, cancel_run},
          {"GET", "tests/*", readers, rank_tests},
          {"POST", "blobs", {Role::user, Role::admin, Role::enrolled}, put_blobs},
          {"POST", "blobs/fetch", {Role::viewer, Role::user, Role::admin, Role::enrolled}, fetch_blobs}};
}

}  // namespace muster
