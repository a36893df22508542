#include "store/sql/connection_pool.h"

namespace muster {
namespace {

constexpr Seconds pause_after_refused_connection_s = 5;

}  // namespace

ConnectionPool::Connection ConnectionPool::take() {
  std::unique_lock lock(mutex_);
  if (idle_.empty() && steady_now() >= next_open_at_) {
    lock.unlock();
    try {
      std::unique_ptr<Database> database = open_();
      lock.lock();
      idle_.reserve(++opened_);  // Giving back must not throw.
      return {database.release(), {this}};
    } catch (const Error& error) {
      lock.lock();
      if (opened_ == 0) throw Outage(error.what(), error.hint());
      next_open_at_ = steady_now() + pause_after_refused_connection_s;
    }
  }
  given_back_.wait(lock, [this] { return !idle_.empty(); });
  Connection connection(idle_.back().release(), {this});
  idle_.pop_back();
  return connection;
}

void ConnectionPool::give_back(Database* database) {
  const std::scoped_lock lock(mutex_);
  idle_.emplace_back(database);
  given_back_.notify_one();
}

}  // namespace muster
