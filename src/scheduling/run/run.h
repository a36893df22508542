#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>
#include "scheduling/run/leases.h"
#include "scheduling/run/lifecycle.h"
#include "scheduling/run/scheduled_run.h"

namespace muster {

struct TestAtWork {
  RunId run = 0;
  std::string name;
  RunningTest test;
};

/// A run of tests, put together from its parts. The Scheduler owns agents, slots and locks, and says when to hand work
/// out.
class Run final : public ScheduledRun {
 public:
  /// Takes the submission's plan, history and events.
  Run(Submission& submission, LabState& lab, const LockTable& locks, Seconds now);

  bool advance(Seconds now) override;
  void cancel(const std::string& reason) override;
  bool is_over() const override { return lifecycle_.is_over(); }
  RunUpdate take_update() override;
  void receive(AgentId agent, Report report) override;
  bool agent_returned(AgentId agent, const HeldRun* held) override;
  void agent_lost(AgentId agent, Loss loss) override;
  bool is_open_on(AgentId agent) const override { return lifecycle_.is_open_on(agent); }
  bool needs(AgentId agent) const override { return lifecycle_.needs(agent); }
  void add_demand(std::vector<Demand>& demands, Seconds now) const override;
  Progress progress(Seconds now) const override;

  const std::string& user() const { return user_; }
  std::int32_t priority() const { return state_.plan.priority; }
  Leases& leases() { return leases_; }

  void supply_secrets(StringMap secrets);

  /// Whether the run may give the agent work now.
  bool may_use(AgentId agent) const;

  struct Offer {
    std::optional<Lease> lease;
    bool awaits_slots = false;  ///< Its next test needs more slots than the agent has free.
  };

  /// The agent's next batch, if the run has one. The agent is sent the run first if it lacks it. One without a free
  /// slot gets only what can wait there.
  Offer offer(LeaseId id, AgentId agent, Seconds now);

  /// What an idle agent that has had no lease can list while it waits for the run's own listing.
  std::optional<ListAhead> offer_listing(LeaseId id, AgentId agent);

  /// Call when an agent's attributes, slots or state change.
  void agent_changed(AgentId agent);
  void agent_paused(AgentId agent, const std::string& reason);
  void agent_heard(AgentId agent, Seconds now) { lifecycle_.heard_from(agent, now); }

  /// Has the agent clean up and hand in its files, unless the run still needs it.
  void release(AgentId agent);

  bool awaits_commit() const { return needs_commit_ > state_.lab.committed; }
  void add_tests_at_work(std::vector<TestAtWork>& tests, Seconds now) const;

 private:
  void resume(Submission& submission);
  void unpause();
  void review(Seconds now);
  void finish(Seconds now);
  void gone_from(AgentId agent);
  void check_listing_ahead(AgentId agent);
  bool is_held_up();
  bool lacks_secrets() const { return state_.secrets.size() < state_.plan.secrets.size(); }
  bool awaits_secrets(Seconds now);

  /// Whether no more work will be handed out.
  bool is_done() const {
    return state_.is_stopped() || (leases_.empty() && state_.backlog.empty() && !state_.units.is_paused());
  }

  std::string user_;
  const LockTable& locks_;
  RunState state_;
  Verdicts verdicts_{state_};
  AgentWait agent_wait_{state_};
  Leases leases_{state_, verdicts_, agent_wait_};
  Lifecycle lifecycle_{state_, verdicts_};
  std::set<AgentId> served_;  ///< The agents that have had a lease.

  struct ListingAhead {
    SourceId source = 0;
    ListedAhead found;
  };
  std::map<AgentId, ListingAhead> listing_ahead_;
  std::optional<Seconds> awaiting_secrets_since_;

  /// Nothing may be built on a checkpoint that a crash could still undo, so the run waits for this commit.
  std::uint64_t needs_commit_ = 0;
};

}  // namespace muster
