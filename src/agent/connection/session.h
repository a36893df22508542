#pragma once

#include <deque>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <thread>

#include "agent/agent_context.h"
#include "agent/connection/lookahead.h"
#include "agent/connection/outbox.h"

#include "platform/files.h"

namespace muster {

class LeaseWorker;
class LoadGenerator;
class RunContext;

/// An agent's work for its controller, over as many connections as it takes. It ends when the agent leaves, or when
/// its leases run out because the controller has not answered.
class Session {
 public:
  enum class End : std::uint8_t { disconnected, expired, left, restart };

  struct Parting {
    End end = End::disconnected;
    std::string reason;
  };

  Session(const AgentContext& agent_context, Hello hello, bool follows_expired);
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  /// Stops all work, and waits for every test process to go.
  ~Session();

  /// The result is ready once `link` has closed. The work goes on after `disconnected`, until the next call.
  std::future<Parting> use(std::shared_ptr<net::Link> link);

  bool has_expired() { return outbox_.is_shut(); }

  /// Stops the tests and hands them back. Any thread may call it.
  void leave();

 private:
  struct RunningTask {
    std::jthread thread;
    std::optional<RunTaskDone> done;
  };

  struct OpenedRun {
    std::unique_ptr<RunContext> context;
    std::size_t busy = 0;  ///< Leases and tasks under way.
    bool closing = false;
    std::map<std::pair<RunTaskKind, std::uint32_t>, RunningTask> tasks;
    std::unique_ptr<LoadGenerator> load;
    std::unique_ptr<LeaseWorker> lister;
    std::vector<std::jthread> preparations;
    std::jthread closer;
  };

  struct Waiting {
    Lease lease;
    Seconds since = steady_now();
  };

  struct Work {
    RunId run = 0;
    unsigned slot = 0;
    std::uint32_t slots = 1;
    Seconds waited_s = 0;
    Seconds began_at = steady_now();
    std::unique_ptr<LeaseWorker> worker;
    std::jthread thread;
  };

  void receive(const std::string& bytes);
  void report_skipped_order();
  void obey(Order order);
  void open(OpenRun run);
  void prepare(RunId id, std::function<void()> preparation);
  void start(ListAhead order);
  void start(Lease lease);
  bool has_slots_for(const Lease& lease) const;
  void launch_waiting();
  void recall(LeaseId id, bool is_due);
  void review_lookahead();
  void hand_back_waiting(const std::function<bool(const Lease&)>& is_chosen);
  void start(const RunTask& task);
  void start(PrepareLoad order);
  void finish(LeaseEnded ended);
  void report_end(const LeaseEnded& ended, RunId run);
  void abort(RunId run);
  void close_when_idle(RunId id);
  void remove_later(std::shared_ptr<platform::TemporaryFolder> folder);
  void stop_work(End why);
  void link_closed(const std::string& reason);
  void review();
  void tick();

  const AgentContext& agent_context_;
  Hello hello_;
  std::uint32_t slots_asked_for_;
  std::vector<std::future<void>> removals_;
  net::Loop loop_;
  Outbox outbox_;
  std::shared_ptr<net::Link> link_;
  std::promise<Parting> parted_;
  std::map<RunId, OpenedRun> runs_;
  std::deque<Waiting> waiting_;  ///< For a slot, or for the throttle to let them in.
  std::uint32_t slots_ = 1;      ///< As the controller's latest lease says.
  Lookahead lookahead_;
  std::map<LeaseId, Work> work_;
  std::set<unsigned> busy_slots_;
  bool restart_asked_ = false;
  bool needs_tidying_ = false;
  std::optional<End> ending_;
  std::optional<Seconds> said_goodbye_at_;
  Seconds beat_at_ = 0;
  std::optional<std::promise<void>> quiet_;
};

}  // namespace muster
