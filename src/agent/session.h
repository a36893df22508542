#pragma once

#include <future>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <thread>

#include "agent/outbox.h"
#include "agent/site.h"

namespace muster {

class LeaseWorker;
class RunContext;

/// An agent's work over one connection. When that ends the controller gives the leases away, so the work stops too.
class Session {
 public:
  struct End {
    std::string reason;
    bool restart = false;
  };

  Session(const Site& site, Hello hello, std::shared_ptr<net::Link> link);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Closes the link and waits for every test process to go.
  ~Session();

  /// Blocks until the link has closed and the work has stopped.
  End wait() { return end_.get(); }

 private:
  struct OpenedRun {
    std::unique_ptr<RunContext> context;
    std::size_t leases = 0;
    bool closing = false;
    std::jthread closer;
  };

  struct Work {
    RunId run = 0;
    unsigned slot = 0;
    std::unique_ptr<LeaseWorker> worker;
    std::jthread thread;
  };

  void receive(const std::string& bytes);
  void obey(Order order);
  void start(Lease lease);
  void finish(const LeaseEnded& ended);
  void close_when_idle(RunId run);
  void link_closed(std::string reason);
  void review();

  const Site& site_;
  std::shared_ptr<net::Link> link_;
  net::Loop loop_;
  Outbox outbox_;
  std::map<RunId, OpenedRun> runs_;
  std::map<LeaseId, Work> work_;
  std::set<unsigned> busy_slots_;
  std::optional<std::string> closed_because_;
  bool restart_ = false;
  std::promise<End> ended_;
  std::shared_future<End> end_ = ended_.get_future();
};

}  // namespace muster
