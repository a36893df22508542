#pragma once

// The tables `tests`, `results` and `attempts`, which docs/administration/sql.md describes. They repeat what the events
// of finished runs say, in a form that SQL can query.

#include <cstdint>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "model/run/events.h"
#include "store/sql/database.h"

namespace muster::result_tables {

/// A run that has ended, and whose rows are not all there.
struct PendingRun {
  RunId id = 0;
  Seconds created_at = 0;
  std::size_t tests = 0;
  std::string project;
};

std::optional<PendingRun> newest_pending(Database& database, std::size_t most_tests);
bool has_pending(Database& database);

/// Writes a run's rows in short transactions, and pauses between them for other writers. It may be repeated after a
/// stop or a failure. A run whose events cannot be read is marked so, with a warning.
void fill(Database& database, const PendingRun& run, const std::stop_token& stop);

/// Pauses for about as long as the caller was busy: SQLite has one writer at a time, and no queue of those who wait.
void let_others_write(const Database& database, Seconds busy_since);

/// Removes some of a large run's rows, so that removing the run will be quick. Says whether it found any to remove.
/// It needs a Transaction.
bool shrink(Database& database, RunId run);

/// Those that no remaining run can have. Only the second writes.
bool has_unused_tests(Database& database);
void remove_unused_tests(Database& database);

struct PastAttempt {
  RunId run = 0;
  TestId test = 0;
  Seconds run_created_at = 0;
  std::string outcome;
  Seconds duration_s = 0;
  std::string agent;
  std::string configuration;
  std::string after;  ///< The test before it in its process.
};

struct PastAttempts {
  std::vector<PastAttempt> attempts;  ///< The latest few hundred, the newest first.
  bool complete = false;              ///< Otherwise some runs are pending.
};

PastAttempts attempts_of(Database& database, const std::string& project, const std::string& stable_id);

}  // namespace muster::result_tables
