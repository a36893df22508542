#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <vector>

#include "load/engine/framework_tests.h"
#include "load/engine/source_addresses.h"
#include "load/engine/user/fetch.h"

namespace muster::load {

/// One agent's share of a load run, on an event loop for each core.
class Engine {
 public:
  /// Gets everything ready, and throws Error if it cannot. `job` must outlive it.
  explicit Engine(const WorkerJob& job, Tracer tracer = {});
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  ~Engine();

  void start();
  void steer(const Steering& steering);

  /// Stops at once. Requests on their way are not counted.
  void stop();

  /// Waits until there may be news, and returns it. The last says `ended`.
  std::vector<News> wait(Seconds at_most);

 private:
  class LoopThread;

  void place_users(std::size_t index);
  const TlsContext& tls();
  /// Each is told only once.
  void note(const std::string& text);
  void fall_short(const std::string& cause);
  void fail(const std::string& cause);
  std::optional<Sample> take_sample();

  const WorkerJob& job_;
  Tracer tracer_;
  Resources resources_;
  SourceAddresses addresses_;
  FrameworkTests framework_tests_;
  std::once_flag tls_made_;
  std::optional<TlsContext> tls_;
  platform::Flag finished_;
  std::size_t placed_ = 0;

  std::mutex mutex_;
  std::vector<News> news_;
  std::set<std::string> noted_;
  bool failed_ = false;
  bool cut_short_ = false;
  std::size_t running_ = 0;

  std::list<LoopThread> loops_;
};

}  // namespace muster::load
