#pragma once

// Whole messages and stored records. Add members at the end only (protocol/codec.h).

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/plan/attributes.h"
#include "model/run/checkpoints.h"
#include "model/run/history.h"

namespace muster {

inline constexpr std::uint16_t default_port = 6901;

/// What an agent says of itself on connecting.
struct Hello {
  std::uint32_t slots = 1;
  std::uint32_t weight = 100;
  Attributes attributes;
  Strings features;
};

/// The first on a connection has a greeting and a resumption, and each later one a report batch.
struct AgentMessage {
  std::optional<Hello> hello;
  Resumption resumption;
  std::shared_ptr<ReportBatch> report_batch;
};

struct ControllerMessage {
  std::vector<Order> orders;
};

struct AgentRecord {
  std::string name;
  Hello declared;
  // What an administrator has set:
  std::optional<std::uint32_t> slots;
  std::optional<std::uint32_t> weight;
  Strings added;
  Strings removed;
  bool offline = false;

  bool present = false;  ///< It may hold leases, so a restarted controller waits for it.
  std::string pool;      ///< Empty for a fixed agent.
};

struct SubmitRequest {
  Plan plan;
  bool detach = false;
  std::string key;  ///< Requests with one key make one run.
  StringMap labels;
  StringMap secrets;  ///< The values of those that the plan names.
};

/// Something that an agent keeps for `--changed`. Only agents read its body.
struct StoredRecord {
  std::string key;
  std::string id;  ///< It replaces the record that has the same key and id.
  std::string body;
};

/// The newest of a key come first.
struct RecordBatch {
  std::vector<StoredRecord> records;
};

/// For each key, so that switching between branches loses nothing.
inline constexpr std::size_t most_records_of_a_key = 24;
inline constexpr std::size_t most_record_batch_bytes = std::size_t{32} << 20;

struct SecretsRequest {
  StringMap secrets;
};

/// Either a new run, or the content to upload before asking again.
struct SubmitReply {
  RunId run = 0;
  Strings missing;
};

struct RunRecord {
  RunId id = 0;
  std::string project;
  std::string user;
  std::string title;
  Seconds created_at = 0;
  std::optional<std::int32_t> exit_code;  ///< Nothing while it is live.
  Seconds duration_s = 0;
  std::uint32_t tests = 0;
  std::uint32_t settled = 0;
  std::uint32_t failures = 0;
  bool is_load = false;
  StringMap labels;
};

struct EventBatch {
  std::vector<RunEvent> events;
};

struct CheckpointBatch {
  std::vector<Checkpoint> checkpoints;
};

struct RunPage {
  RunRecord run;
  Strings batches;  ///< Encoded EventBatches, as they are stored.
  std::optional<Progress> progress;
};

}  // namespace muster
