// The API by which agents keep and find the records of `--changed`.

#include <algorithm>

#include "base/crypto.h"
#include "controller/api/api.h"
#include "platform/files.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr std::size_t most_keys_bytes = std::size_t{512} * 1024;

struct RecordingRun {
  RunRecord run;
  bool is_ci = false;
};

/// Over the network only agents may make these calls, or a desk could write what CI reuses.
RecordingRun recording_run(Services& services, const Call& call) {
  if (call.caller.role != TokenRole::enrolled && !services.private_lab) throw Refusal(403, "records are for agents");
  const RunId id = run_for_files(services, call);
  const std::optional<RunRecord> run = services.reader.run(id);
  if (!run) throw Refusal(404, "there is no run " + call.item);
  const Plan plan = services.reader.plan(id);
  if (plan.reuse == Reuse::off) throw Refusal(403, "that run keeps no records");
  return {*run, plan.is_ci};
}

void fetch_records(Services& services, Call& call) {
  const auto [run, is_ci] = recording_run(services, call);
  call.respond(
      {200, encode(services.reader.records(run, is_ci, decode<BlobQuery>(call.body).hashes)), net::binary_type});
}

void add_records(Services& services, Call& call) {
  const auto [run, is_ci] = recording_run(services, call);
  const auto batch = decode<RecordBatch>(call.body);
  const auto is_sound = [](const StoredRecord& record) { return is_sha256(record.key) && is_sha256(record.id); };
  if (!std::ranges::all_of(batch.records, is_sound)) throw InputError("a record's key and id must be hashes");
  services.writer.add_records(run, is_ci, batch);
  call.respond({200, "", net::binary_type});
}

/// It is kept apart from the store, so that the hashes there cannot be used to guess a variable's value.
void give_hashing_key(Services& services, Call& call) {
  const std::string project = recording_run(services, call).run.project;
  const fs::path file = services.data_folder / "records.key";
  if (!fs::exists(file)) platform::create_private_file(file, random_hex(32));
  call.respond({200, sha256(project + '\n' + read_file(file)), net::binary_type});
}

}  // namespace

std::vector<Route> record_routes() {
  const std::vector agents{TokenRole::enrolled, TokenRole::admin};
  return {{"POST", "runs/*/records/fetch", agents, fetch_records, most_keys_bytes, WorkerPool::files},
          {"POST", "runs/*/records/add", agents, add_records, most_record_batch_bytes, WorkerPool::files},
          {"POST", "runs/*/records/key", agents, give_hashing_key}};
}

}  // namespace muster
