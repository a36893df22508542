#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>
#include "controller/hub/agent_record.h"
#include "controller/hub/incumbency.h"
#include "controller/storage/journal.h"
#include "net/link.h"
#include "pools/survey.h"
#include "scheduling/fleet/scheduler.h"

namespace muster {

/// A lab's agents: their records and their links. It keeps the scheduler and the store in step with them. Only the
/// hub's thread uses it. Calls that name an unknown agent throw InputError.
class Roster {
 public:
  Roster(Scheduler& scheduler, Journal& journal, bool private_lab)
      : scheduler_(scheduler), journal_(journal), private_lab_(private_lab) {}
  Roster(const Roster&) = delete;
  Roster& operator=(const Roster&) = delete;
  ~Roster();

  void restore(std::vector<AgentRecord> records);

  /// Returns the name given. With `exact` it is `name`, and replaces a disconnected agent; otherwise a free one like
  /// it.
  std::string enrol(const std::string& name, bool exact, const AgentPool* pool);

  /// Call before accepting a link from the process `instance`. Throws as `Incumbency::admit` does. Says whether the
  /// store already has the agent as present.
  bool expect(const std::string& name, const std::string& instance);

  /// False if there is no such agent.
  bool attach(const std::string& name, std::shared_ptr<net::Link> link);

  /// These do nothing unless `link` is still the agent's.
  void receive(const std::string& name, const net::Link* link, const std::string& bytes,
               const std::vector<RunId>& live_runs);
  void link_closed(const std::string& name, const net::Link* link, const std::string& reason);

  /// These carry out the scheduler's effects.
  void send(Orders orders);
  void lose(AgentId id);

  void change(const std::string& name, const AgentChange& change);
  void restart(const std::string& name);
  void remove(const std::string& name);

  /// Throws Error while that is not known, because the agent has yet to connect again.
  bool is_open_on(RunId run, const std::string& name);

  pools::Survey survey(const std::string& pool);

  /// Has a pool's agent close its runs and leave, unless it has become needed.
  void dismiss(const std::string& name);

  /// Removes a pool's agent in whatever state, if it is still there.
  void forget(const std::string& name);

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

  Agent& agent_named(const std::string& name);
  Agent* agent_on(const std::string& name, const net::Link* link);
  void update(Agent& agent);
  void drop(Agent& agent, const std::string& reason);
  void erase(Agent& agent);
  void save(Agent& agent);

  Scheduler& scheduler_;
  Journal& journal_;
  bool private_lab_;
  std::map<std::string, Agent> agents_;
};

}  // namespace muster
