#pragma once

#include <list>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <set>
#include "load/control/agent_selection.h"
#include "load/control/goal.h"
#include "load/control/rate_search.h"
#include "load/control/threshold_watch.h"
#include "model/messages.h"
#include "scheduling/fleet/demand.h"
#include "scheduling/fleet/lab_state.h"
#include "scheduling/run/ledger.h"
#include "scheduling/run/scheduled_run.h"
#include "scheduling/run/submission.h"

namespace muster::load {

/// The controller's side of a load run. It reserves all its agents or none, starts them together once all are ready,
/// renews their leases, and judges their samples. Like the Scheduler it does no I/O and reads no clock.
class LoadRun final : public ScheduledRun {
 public:
  LoadRun(Submission submission, LabState& lab, Seconds now);

  bool advance(Seconds now) override;
  void cancel(const std::string& reason) override;
  bool is_over() const override { return phase_ == Phase::over; }
  RunUpdate take_update() override { return {id_, ledger_.take_events()}; }
  void receive(AgentId agent, Report report) override;

  /// Load cannot be resumed.
  bool agent_returned(AgentId agent, const HeldRun* /*held*/) override {
    gone_from(agent);
    return false;
  }
  void agent_lost(AgentId agent, Loss /*loss*/) override { gone_from(agent); }
  bool is_open_on(AgentId agent) const override { return parts_.contains(agent) && phase_ > Phase::draining; }
  bool needs(AgentId agent) const override { return parts_.contains(agent); }
  void add_demand(std::vector<Demand>& demands, Seconds now) const override;
  Progress progress(Seconds now) const override;

 private:
  enum class Phase : std::uint8_t { selecting, draining, preparing, running, closing, over };

  struct Part {
    std::size_t position = 0;
    bool generates = false;
    bool ready = false;
    bool ended = false;
  };

  void step(Seconds now);
  void hear(AgentId agent, News news);
  void gone_from(AgentId agent);
  bool could_supply(const AgentPool& pool) const;
  void reserve(Seconds now);
  void prepare();
  void start(Seconds now);
  void steer(Seconds now);
  void close();
  void finish(Seconds now);
  void take(const Sample& sample, const Participant& participant);
  void invalidate(const std::string& message, const std::string& agent = {});
  void release(AgentId agent);

  RunId id_;
  Plan plan_;
  StringMap secrets_;
  Fleet& fleet_;
  const AgentPools& pools_;
  Orders& orders_;
  Ledger ledger_;
  Phase phase_ = Phase::selecting;
  AgentSelection selection_;
  std::map<AgentId, Part> parts_;
  Started started_;
  Totals totals_;
  std::list<GoalSeeker> goals_;
  std::optional<RateSearcher> search_;
  ThresholdWatch watch_{plan_.load->thresholds};
  std::string waiting_for_;
  Seconds submitted_at_;
  Seconds started_at_ = 0;
  Seconds steer_at_ = 0;
  bool stopping_ = false;
  bool invalid_ = false;
  bool cancelled_ = false;
  bool aborted_ = false;
  std::set<std::string> shortfalls_;
};

}  // namespace muster::load
