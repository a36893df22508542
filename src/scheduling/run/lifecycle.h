#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "scheduling/run/run.h"

namespace muster {

using Orders = std::vector<std::pair<AgentId, Order>>;

/// What surrounds a run's tests on its agents. In order: the run's set-up, the collecting roles' start, the tests, the
/// closing of the agents that ran them, the run's clean-up, and the closing of the rest.
class Lifecycle {
 public:
  Lifecycle(RunId id, Run& run, const Fleet& fleet, Orders& orders)
      : id_(id), run_(run), fleet_(fleet), orders_(orders) {}

  void replay(const Checkpoint& checkpoint);

  /// Takes the next step that is due. `leases_out` says whether any agent still holds tests of the run.
  void advance(bool leases_out, Seconds now);
  bool is_ready() const { return ready_; }
  bool is_over() const { return over_; }

  bool may_test_on(AgentId agent) const;
  const StringMap& variables() const { return variables_; }

  /// Sends the run to an agent that does not have it.
  void open_on(AgentId agent);
  bool is_open_on(AgentId agent) const { return open_.contains(agent); }

  /// Whether the agent holds something for the run that no other can take over: its set-up, a role or a fixture.
  bool needs(AgentId agent) const;
  void close_on(AgentId agent);

  void receive(AgentId agent, RunTaskDone done);
  void heard_from(AgentId agent, Seconds now);

  /// The agent has connected again with the run still open. Orders may have been lost on the way.
  void found_on(AgentId agent, bool closing);

  /// The agent has closed the run, or was lost.
  void gone_from(AgentId agent);

 private:
  struct Presence {
    bool closing = false;
    bool told_to_abort = false;
    bool told_to_close = false;
    std::optional<std::uint32_t> told_to_close_hosts;  ///< In which round.
    std::optional<std::uint32_t> closed_hosts;
  };

  struct Assignment {
    RunTaskKind kind = RunTaskKind::watch;
    std::uint32_t role = 0;
    std::optional<AgentId> agent;
    int assignments = 0;
    bool sent = false;
    bool done = false;
  };

  bool has_scripts() const;
  void prepare();
  void start_watchers();
  void wind_up(bool leases_out, Seconds now);
  bool clean_up(Seconds now);
  bool assign(Assignment& task);
  void send(Assignment& task);
  bool close_agents(bool all);
  bool stays_open(AgentId agent) const;
  bool close_hosts();

  RunId id_;
  Run& run_;
  const Fleet& fleet_;
  Orders& orders_;
  std::map<AgentId, Presence> open_;
  Assignment set_up_{RunTaskKind::set_up_run};
  Assignment clean_up_{RunTaskKind::clean_up_run};
  std::optional<std::vector<Assignment>> watchers_;
  StringMap variables_;
  std::optional<Seconds> waiting_to_clean_up_since_;
  bool set_up_is_lost_ = false;
  bool ready_ = false;
  bool over_ = false;
};

}  // namespace muster
