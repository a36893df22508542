#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "store/store.h"

namespace muster {

/// Writes to the store on a thread of its own, many results to a commit. A failed commit is tried again until it works.
class Journal {
 public:
  explicit Journal(Store& store);
  Journal(const Journal&) = delete;
  Journal& operator=(const Journal&) = delete;

  /// Commits what is pending, if it can.
  ~Journal();

  /// Calls `committed`, on the journal's thread, once these updates and all earlier writes are on disk.
  void append(std::vector<RunUpdate> updates, std::function<void()> committed);
  void write(std::function<void(Store&)> change);

  /// Blocks until all earlier writes are on disk. Throws Error if they cannot be.
  void flush();

  /// Why commits fail at present; empty while they work.
  std::string trouble();

  /// For how long they have been failing.
  Seconds time_in_trouble();

 private:
  struct Pending {
    std::vector<RunUpdate> updates;
    std::vector<std::function<void(Store&)>> changes;
    std::vector<std::function<void()>> callbacks;
    bool urgent = false;
    std::string receipt;  ///< The same for each attempt, since a commit whose reply was lost may have happened.
  };

  void work();
  bool commit(Pending& pending);

  Store& store_;
  std::mutex mutex_;
  std::condition_variable changed_;
  Pending pending_;
  std::string trouble_;
  Seconds in_trouble_since_ = 0;
  bool stopping_ = false;
  std::thread thread_{[this] { work(); }};
};

}  // namespace muster
