#pragma once

#include <condition_variable>
#include <functional>
#include <memory>
#include <mutex>
#include <vector>

#include "base/time.h"
#include "store/sql/database.h"

namespace muster {

/// Gives each thread that reads a connection of its own, so that none waits for another's query. It opens them as they
/// are needed, so the number of threads is its limit.
class ConnectionPool {
 public:
  using Open = std::function<std::unique_ptr<Database>()>;

  struct GiveBack {
    ConnectionPool* pool = nullptr;
    void operator()(Database* database) const { pool->give_back(database); }
  };
  using Connection = std::unique_ptr<Database, GiveBack>;

  explicit ConnectionPool(Open open) : open_(std::move(open)) {}

  /// If the server admits no more connections, this waits for one in use, so a thread must not hold two. Throws Outage
  /// if there is none to wait for.
  Connection take();

 private:
  void give_back(Database* database);

  Open open_;
  std::mutex mutex_;
  std::condition_variable given_back_;
  std::vector<std::unique_ptr<Database>> idle_;
  std::size_t opened_ = 0;
  Seconds next_open_at_ = 0;
};

}  // namespace muster
