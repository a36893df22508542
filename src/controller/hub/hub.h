#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "controller/hub/followers.h"
#include "controller/hub/roster.h"
#include "controller/storage/journal.h"
#include "net/link.h"
#include "net/loop.h"
#include "pools/survey.h"
#include "scheduling/fleet/scheduler.h"

namespace muster {

/// The loop that owns a controller's live state. It feeds the scheduler, and carries its effects to agents and to the
/// store. Any other thread may call it; calls that return something block.
class Hub {
  template <class Task>
  auto call(Task task) {
    const auto packaged = std::make_shared<std::packaged_task<decltype(task())()>>(std::move(task));
    post([packaged] { (*packaged)(); });
    return packaged->get_future().get();
  }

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

  Hub(Store& store, bool private_lab, LeaseTimes times, Listeners listeners);
  Hub(const Hub&) = delete;
  Hub& operator=(const Hub&) = delete;
  ~Hub();

  /// Calls `task` with the roster on the hub's thread, and returns what it returns.
  template <class Task>
  auto with_roster(Task task) {
    return call([&] { return task(roster_); });
  }

  /// These are the roster's own, and return once their change is stored.
  std::string enrol(const std::string& name, bool exact, const AgentPool* pool = nullptr);
  void expect(const std::string& name, const std::string& instance);

  void change_agent(const std::string& name, const AgentChange& change);

  void remove_agent(const std::string& name);

  void attach(const std::string& name, std::shared_ptr<net::Link> link);
  Fleet fleet();

  void set_pool(AgentPool pool);

  /// Unless `detached`, the run is cancelled when nobody has looked at it for a while.
  void submit(Submission submission, bool detached);
  bool cancel(RunId run, const std::string& reason);
  void supply_secrets(RunId run, StringMap secrets);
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
  void post(std::function<void()> task);
  void carry_out();

  void store(Effects& effects);
  void committed(const std::vector<RunId>& changed, const std::vector<RunId>& ended);
  void tick();

  bool private_lab_;
  Listeners listeners_;
  Scheduler scheduler_;
  Followers followers_;
  std::set<RunId> unstarted_;
  net::Loop loop_;
  Journal journal_;
  Roster roster_{scheduler_, journal_, private_lab_};
};

}  // namespace muster
