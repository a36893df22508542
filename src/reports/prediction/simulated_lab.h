#pragma once

#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "reports/prediction/run_costs.h"
#include "scheduling/fleet/scheduler.h"

namespace muster {

/// The real scheduler, with agents that only let the measured times pass.
class SimulatedLab {
 public:
  /// The plan has one suite for each source of `costs`, in the same order.
  SimulatedLab(const Plan& plan, const RunCosts& costs, const std::vector<AgentProfile>& agents, bool is_local);

  /// The time from the first lease to the end of the last test. Nothing if the run would not pass. Call it once.
  std::optional<Seconds> run(std::vector<History> history);

 private:
  struct Host {
    bool is_started = false;
    std::optional<std::string> group;
  };

  struct Agent {
    std::map<std::uint32_t, Seconds> listed_at;  ///< By suite.
    std::map<std::uint32_t, std::vector<Host>> idle_hosts;
    std::uint64_t reports = 0;
  };

  struct Work {
    AgentId agent = 0;
    std::uint32_t suite = 0;
    std::deque<LeasedTest> waiting;
    std::uint32_t unit = 0;  ///< The one that it has begun.
    Seconds preparing_s = 0;
    Host host;
  };

  void after(Seconds delay_s, std::function<void()> step) { agenda_.emplace(now_ + delay_s, std::move(step)); }
  void send(AgentId agent, Report report);
  void beat();
  void carry_out();
  Seconds time_to_list(AgentId agent, std::uint32_t suite);
  void begin(AgentId agent, Lease lease);
  void start_next_test(LeaseId lease);
  void end(LeaseId lease);
  void give_back_half(LeaseId lease);

  const Plan& plan_;
  const RunCosts& costs_;
  Scheduler scheduler_;
  std::vector<Agent> agents_;
  std::map<LeaseId, Work> leases_;
  std::multimap<Seconds, std::function<void()>> agenda_;
  Seconds now_ = 0;
  Seconds last_test_ended_at_ = 0;
  std::optional<std::int32_t> exit_code_;
};

}  // namespace muster
