#pragma once

#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "model/messages.h"
#include "scheduling/fleet/demand.h"
#include "scheduling/load/load_cast.h"
#include "scheduling/load/load_goal.h"
#include "scheduling/run/ledger.h"
#include "scheduling/run/submission.h"

namespace muster {

/// The controller's side of a load run. It reserves all its agents or none, starts them together once all are ready,
/// renews their leases, and judges their samples. Like the Scheduler it does no I/O and reads no clock.
class LoadRun {
 public:
  LoadRun(Submission submission, Fleet& fleet, const AgentPools& pools, std::vector<std::pair<AgentId, Order>>& orders,
          Seconds now);

  /// Takes every step that is due.
  void advance(Seconds now);
  void cancel(const std::string& reason);
  void receive(AgentId agent, load::News news);

  /// The agent has closed the run, or its connection has broken.
  void gone_from(AgentId agent);

  bool is_open_on(AgentId agent) const { return parts_.contains(agent) && phase_ > Phase::draining; }
  bool has_part_on(AgentId agent) const { return parts_.contains(agent); }
  void add_demand(std::vector<Demand>& demands) const;
  bool is_over() const { return phase_ == Phase::over; }
  const Plan& plan() const { return plan_; }
  Progress progress(Seconds now) const;
  std::vector<RunEvent> take_events() { return ledger_.take_events(); }

 private:
  enum class Phase : std::uint8_t { casting, draining, preparing, running, closing, over };

  struct Part {
    std::size_t position = 0;
    bool generates = false;
    bool ready = false;
    bool ended = false;
  };

  struct Breach {
    std::uint32_t samples = 0;
    double worst = 0;
    Seconds first_at_s = 0;
  };

  bool could_supply(const AgentPool& pool) const;
  void reserve(Seconds now);
  void prepare();
  void start(Seconds now);
  void steer(Seconds now);
  void close();
  void finish(Seconds now);
  void take(const load::Sample& sample, const load::Participant& participant);
  void spoil(const std::string& message, const std::string& agent = {});
  void release(AgentId agent);

  RunId id_;
  Plan plan_;
  Fleet& fleet_;
  const AgentPools& pools_;
  std::vector<std::pair<AgentId, Order>>& orders_;
  Ledger ledger_;
  Phase phase_ = Phase::casting;
  load::Cast cast_;
  std::map<AgentId, Part> parts_;
  load::Started started_;
  load::Totals totals_;
  std::list<load::GoalSeeker> goals_;
  std::map<const load::Threshold*, Breach> breaches_;
  std::string waiting_for_;
  Seconds submitted_at_;
  Seconds started_at_ = 0;
  Seconds steer_at_ = 0;
  bool stopping_ = false;
  bool spoiled_ = false;
  bool cancelled_ = false;
};

}  // namespace muster
