#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controller/incumbency.h"
#include "controller/roster.h"
#include "controller/storage/journal.h"
#include "net/link.h"
#include "net/loop.h"
#include "pools/survey.h"
#include "scheduling/fleet/scheduler.h"

namespace muster {

/// The loop that owns a controller's live state. It feeds the scheduler, and carries its effects to agents and to the
/// store. Any other thread may call it; calls that return something block.
class Hub {
 public:
  struct Listeners {
    std::function<void(RunId)> run_started;
    std::function<void(RunId)> run_ended;  ///< Once that is stored.
    std::function<void()> tick;
  };

  struct Snapshot {
    std::uint64_t commits = 0;
    std::optional<Progress> progress;
  };

  Hub(Store& store, bool private_lab, Listeners listeners);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub();

  /// Returns the name given. With `exact` it is `name`, and replaces a disconnected agent; otherwise a free one like
  /// it.
  std::string enrol(const std::string& name, bool exact, const AgentPool* pool = nullptr);

  /// Call before accepting a link from the process `instance`. Throws as `Incumbency::admit` does.
  void expect(const std::string& name, const std::string& instance);
  void attach(const std::string& name, std::shared_ptr<net::Link> link);
  void change_agent(const std::string& name, const AgentChange& change);
  void restart_agent(const std::string& name);
  void remove_agent(const std::string& name);
  Fleet fleet();

  void set_pool(AgentPool pool);
  pools::Survey survey(const std::string& pool);

  /// Has a pool's agent close its runs and leave, unless it has become needed.
  void dismiss_agent(const std::string& name);

  /// Removes a pool's agent in whatever state, if it is still there.
  void forget_agent(const std::string& name);

  /// Throws Error while that is not known, because the agent has yet to connect again.
  bool is_open_on(RunId run, const std::string& name);

  /// Unless `detached`, the run is cancelled when nobody has looked at it for a while.
  void submit(Submission submission, bool detached);
  bool cancel(RunId run, const std::string& reason);
  Snapshot look_at(RunId run);

  /// Counts as a look at every run. Does not block.
  void excuse_clients();

  /// Unlike `look_at`, these do not count as the presence of a run's client.
  std::optional<Progress> progress(RunId run);
  std::vector<TestAtWork> tests_at_work();

  /// Calls `wake` when `run` may have news that `seen` had not, or after a moment in any case.
  void watch(RunId run, const Snapshot& seen, std::function<void()> wake);

  std::string store_trouble() { return journal_.trouble(); }
  Seconds time_in_store_trouble() { return journal_.time_in_trouble(); }

 private:
  struct Agent {
    AgentRecord record;
    AgentId id = 0;
    std::shared_ptr<net::Link> link;
    std::string saved;  ///< Its record as last stored.
    bool greeted = false;
    bool dismissed = false;  ///< By its pool.
    Incumbency incumbency;
  };

  struct Watched {
    std::optional<Seconds> looked_at;  ///< Nothing for a detached run.
    bool started = false;
  };

  template <class Task>
  auto call(Task task) {
    const auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    loop_.post([this, packaged] {
      (*packaged)();
      carry_out();
    });
    return packaged->get_future().get();
  }

  Agent& agent_named(const std::string& name);
  Agent* agent_on(const std::string& name, const net::Link* link);
  void update(Agent& agent);
  void receive(Agent& agent, const std::string& bytes);
  void drop(Agent& agent, const std::string& reason);
  void erase(Agent& agent);
  void save(Agent& agent);
  void carry_out();
  void send(std::vector<std::pair<AgentId, Order>> orders);
  void store(Effects& effects);
  void committed(const std::vector<RunId>& changed, const std::vector<RunId>& ended);
  void tick();

  bool private_lab_;
  Listeners listeners_;
  Scheduler scheduler_;
  std::map<std::string, Agent> agents_;
  std::map<RunId, Watched> runs_;
  std::multimap<RunId, std::function<void()>> watchers_;
  std::uint64_t commits_ = 0;
  Seconds ticked_at_ = steady_now();
  net::Loop loop_;
  Journal journal_;
};

}  // namespace muster
