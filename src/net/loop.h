#pragma once

#include <functional>
#include <memory>

#include "base/time.h"

namespace boost::asio {
class io_context;
}

namespace muster::net {

/// Threads that run posted tasks. With one thread, tasks run in the order posted.
class Loop {
 public:
  explicit Loop(unsigned threads = 1);
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  void post(std::function<void()> task);
  void after(Seconds delay, std::function<void()> task);

  /// Waits for running tasks. The others never run.
  void stop();

  boost::asio::io_context& context();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace muster::net
