#pragma once

#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "model/run/partial_results.h"
#include "scheduling/run/verdicts.h"

namespace muster {

/// What surrounds a run's tests on its agents. In order: the run's set-up, the collecting roles' start, the tests, the
/// closing of the agents that ran them, the combining of their partial results, the run's clean-up, and the closing of
/// the rest.
class Lifecycle {
 public:
  Lifecycle(RunState& run, Verdicts& verdicts) : run_(run), verdicts_(verdicts) {}

  void replay(const Checkpoint& checkpoint);

  /// These take the next step that is due, before and after the tests. `leases_out` says whether any agent still holds
  /// some.
  void prepare();
  void wind_up(bool leases_out, Seconds now);
  bool is_ready() const { return ready_; }
  bool is_over() const { return over_; }

  bool may_test_on(AgentId agent) const;
  const StringMap& variables() const { return variables_; }

  /// Sends the run to an agent that does not have it.
  void open_on(AgentId agent, bool sets_up = false);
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
    std::vector<PartialResult> to_combine;
  };

  bool has_scripts() const;
  void start_watchers();
  bool combine(Seconds now);
  void find_what_to_combine();
  void choose_combiner(Assignment& task);
  bool is_combining_on(AgentId agent) const;
  void set_up_idle_agents();
  bool clean_up(Seconds now);
  bool may_take_task(AgentId agent) const;
  bool assign(Assignment& task);
  void send(Assignment& task);
  bool close_agents(bool all);
  bool stays_open(AgentId agent) const;
  bool close_hosts();

  RunState& run_;
  Verdicts& verdicts_;
  std::optional<Plan> plan_for_agents_;
  std::map<AgentId, Presence> open_;
  Assignment set_up_{RunTaskKind::set_up_run};
  Assignment clean_up_{RunTaskKind::clean_up_run};
  std::optional<std::vector<Assignment>> watchers_;
  std::optional<std::vector<Assignment>> to_combine_;  ///< One for each source, the next last.
  StringMap variables_;
  std::optional<Seconds> waiting_to_combine_since_;
  std::optional<Seconds> waiting_to_clean_up_since_;
  bool set_up_is_lost_ = false;
  bool ready_ = false;
  bool over_ = false;
};

}  // namespace muster
