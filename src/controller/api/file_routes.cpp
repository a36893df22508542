// The API for shipped files and artifacts.

#include <fmt/core.h>

#include "controller/api/api.h"
#include "protocol/codec.h"

namespace muster {
namespace {

// Room for a pack that does not compress at all.
constexpr std::size_t most_pack_body_bytes = most_pack_bytes + (std::size_t{1} << 20);
constexpr std::size_t most_query_body_bytes = std::size_t{512} * 1024;

void receive(const BlobStore& store, const Pack& pack, const Call& call) {
  call.respond({200, encode(store.add(pack)), net::binary_type});
}

/// `allowed` may be null for all. `if_lost` is the answer when a blob is absent or damaged.
void send(const BlobStore& store, const std::set<std::string>* allowed, const Refusal& if_lost, const Call& call) {
  const auto query = decode<BlobQuery>(call.body);
  const Pack pack = read_pack(query.hashes, query.offset, [&](const std::string& hash) {
    if (allowed != nullptr && !allowed->contains(hash)) throw Refusal(403, "that file is no part of run " + call.item);
    const bool suspect = query.damaged && hash == query.hashes.front();
    if (!store.check(hash, suspect ? Scrutiny::content : Scrutiny::stamp)) throw Refusal(if_lost);
    return store.path_of(hash);
  });
  call.respond({200, encode(pack), net::binary_type});
}

void put_shipped(Services& services, Call& call) {
  const std::string project = call.project_to_run_in(call.query["project"]);
  const auto pack = decode<Pack>(call.body);
  services.file_store.make_room_for_shipped(pack);
  receive(services.file_store.shipped(project), pack, call);
  services.tidy_soon();
}

void fetch_shipped(Services& services, Call& call) {
  const auto contents = services.file_store.contents_of(run_for_files(services, call));
  const Refusal if_lost(410,
                        "the controller's copy of a shipped file was damaged or lost; run again to send it afresh");
  send(contents->store, &contents->hashes, if_lost, call);
}

void put_artifacts(Services& services, Call& call) {
  const RunId run = run_for_files(services, call);
  const auto pack = decode<Pack>(call.body);
  services.file_store.make_room_for_artifacts(pack);
  receive(services.file_store.artifacts(run), pack, call);
}

void fetch_artifacts(Services& services, Call& call) {
  const Refusal if_lost(410, fmt::format("the artifacts of run {} are no longer kept, or one was damaged", call.item),
                        "[retention] in controller.toml says how long they are kept");
  send(services.file_store.artifacts(run_for_files(services, call)), nullptr, if_lost, call);
}

}  // namespace

RunId run_for_files(Services& services, const Call& call) {
  if (call.caller.role != TokenRole::enrolled) return run_of(services, call).id;
  const std::optional<double> id = parse_number(call.item);
  if (!id || *id < 1 || *id > 1e15 || !services.hub.with_roster([&](Roster& roster) {
        return roster.is_open_on(static_cast<RunId>(*id), call.caller.name);
      })) {
    throw Refusal(403, fmt::format("run {} is not open on this agent", call.item));
  }
  return static_cast<RunId>(*id);
}

std::vector<Route> file_routes() {
  const std::vector readers{TokenRole::viewer, TokenRole::user, TokenRole::admin};
  return {
      {"POST", "files", {TokenRole::user, TokenRole::admin}, put_shipped, most_pack_body_bytes, WorkerPool::files},
      {"POST", "runs/*/files/fetch", {TokenRole::enrolled}, fetch_shipped, most_query_body_bytes, WorkerPool::files},
      {"POST",
       "runs/*/artifacts",
       {TokenRole::enrolled, TokenRole::admin},
       put_artifacts,
       most_pack_body_bytes,
       WorkerPool::files},
      {"POST",
       "runs/*/partial-results/fetch",
       {TokenRole::enrolled},
       fetch_artifacts,
       most_query_body_bytes,
       WorkerPool::files},
      {"POST", "runs/*/artifacts/fetch", readers, fetch_artifacts, most_query_body_bytes, WorkerPool::files}};
}

}  // namespace muster
