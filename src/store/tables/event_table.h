#pragma once

// The table `events`, whose rows are compressed EventBatches, and the count of their output in `runs.output_bytes`.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/wire.h"
#include "store/sql/database.h"

namespace muster::event_table {

/// Adds a run's next batch. It needs a Transaction.
void append(Database& database, RunId run, const EventBatch& batch);

/// Encoded EventBatches from position `first`, stopping once they pass `enough_bytes`, or after a great many.
Strings read(Database& database, RunId run, std::uint64_t first, std::size_t enough_bytes);

/// A batch as it is stored.
struct Row {
  std::string bytes;
  std::size_t full_size = 0;     ///< Before compression; 0 if it is not compressed.
  std::size_t output_bytes = 0;  ///< The most that output can take of `bytes`.
};

/// Some of a run's rows, made anew: compressed, and without output if the run's has expired.
struct Repacked {
  RunId run = 0;
  std::uint64_t first = 0;
  bool output_expired = false;
  std::vector<Row> rows;
  bool is_last = false;
};

/// `runs.repack_from` marks the work, and how far it has got. Nothing if there is none.
std::optional<Repacked> repack_next_page(Database& database);

/// Does nothing if another program has saved the page first.
void save(Database& database, const Repacked& page);

}  // namespace muster::event_table
