#include "store/tables/indexer.h"

#include <chrono>
#include <limits>

#include "base/log.h"
#include "store/tables/history_table.h"
#include "store/tables/result_tables.h"

namespace muster {
namespace {

constexpr std::chrono::seconds pause_after_failed_indexing{5};

// A test's rows take a few microseconds, so these add about 2% to a run, or a few milliseconds.
constexpr std::size_t tests_always_indexed = 1000;
constexpr double tests_indexed_for_each_second = 2000;
constexpr std::size_t cost_of_a_run_in_tests = 500;

void warn_of_failed_indexing(const std::exception& error) {
  log_warning(std::string("cannot fill the result tables yet: ") + error.what());
}

}  // namespace

void Indexer::start_catching_up() {
  const std::scoped_lock lock(mutex_);
  has_work_ = true;
  changed_.notify_all();
  if (!thread_.joinable()) thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
}

std::size_t Indexer::catch_up(const std::stop_token& stop) {
  const std::unique_ptr<Database> database = connect();
  std::size_t runs = 0;
  for (; !stop.stop_requested(); ++runs) {
    history_table::compact(*database);  // Each time, since old runs may keep this loop busy for long.
    const auto run = result_tables::newest_pending(*database, std::numeric_limits<std::size_t>::max());
    if (!run) break;
    const Seconds started_at = steady_now();
    result_tables::fill(*database, *run, stop);
    result_tables::let_others_write(*database, started_at);
  }
  return runs;
}

void Indexer::catch_up_briefly(Seconds taken_s) {
  try {
    const std::unique_ptr<Database> database = connect();
    history_table::compact(*database);
    std::size_t allowance = tests_always_indexed + static_cast<std::size_t>(taken_s * tests_indexed_for_each_second);
    while (allowance > 0) {
      const auto run = result_tables::newest_pending(*database, allowance);
      if (!run) break;
      result_tables::fill(*database, *run, {});
      allowance -= std::min(allowance, run->tests + cost_of_a_run_in_tests);
    }
  } catch (const std::exception& error) {
    warn_of_failed_indexing(error);
  }
}

void Indexer::work(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (changed_.wait(lock, stop, [this] { return has_work_; }) && !stop.stop_requested()) {
    has_work_ = false;
    lock.unlock();
    try {
      catch_up(stop);
      lock.lock();
    } catch (const std::exception& error) {
      if (dynamic_cast<const Outage*>(&error) == nullptr) warn_of_failed_indexing(error);
      lock.lock();
      changed_.wait_for(lock, stop, pause_after_failed_indexing, [this] { return has_work_; });
      has_work_ = true;
    }
  }
}

std::unique_ptr<Database> Indexer::connect() const {
  std::unique_ptr<Database> database = connect_to(location_);
  // A power cut can only undo whole transactions, whose work is then done again, so none need wait for the disk.
  if (database->dialect() == Dialect::sqlite) database->run_script("PRAGMA synchronous = NORMAL");
  return database;
}

}  // namespace muster
