#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <thread>

#include "base/time.h"
#include "store/location.h"
#include "store/sql/database.h"

namespace muster {

/// Does what can wait until a run's last results have been acknowledged: it compacts history, and fills the result
/// tables. What it has left undone is known from the store, so a later one carries on.
class Indexer {
 public:
  /// The store must have been migrated.
  explicit Indexer(StoreLocation location) : location_(std::move(location)) {}

  /// Has a thread of its own do all that there is to do. Failures are logged, and tried again.
  void start_catching_up();

  /// Does all that there is to do, and returns the number of runs that got their rows.
  std::size_t catch_up(const std::stop_token& stop = {});

  /// For a program that is about to exit: does only what adds little to the time that it has taken. Failures are
  /// logged.
  void catch_up_briefly(Seconds taken_s);

 private:
  void work(const std::stop_token& stop);
  std::unique_ptr<Database> connect() const;

  StoreLocation location_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  bool has_work_ = false;
  std::jthread thread_;
};

}  // namespace muster
