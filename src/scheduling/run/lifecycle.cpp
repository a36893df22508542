#include "scheduling/run/lifecycle.h"

#include <fmt/core.h>

#include <algorithm>

#include "model/plan/features.h"

namespace muster {
namespace {

constexpr int most_assignments = 5;
constexpr const char* set_up_failed = "the run's set-up failed";
constexpr const char* not_combined = "the agents' results, such as their coverage, could not be combined";

/// The plan without its bulky parts, which only the controller reads. Whatever is not named here reaches the agents.
Plan for_agents(Plan plan) {
  // For `--changed`, an agent works out the selection too.
  if (plan.reuse == Reuse::off) {
    for (Suite& suite : plan.suites) suite.tests = std::vector<TestCase>();
    plan.rules = std::vector<Rule>();
    if (std::ranges::none_of(plan.suites, &Suite::needs_selection)) plan.only = std::vector<NamedTest>();
  }
  plan.timings = std::vector<Timing>();
  if (plan.purpose == Purpose::run) return plan;
  plan.run_scripts = {};
  plan.collectors.clear();
  plan.roles.clear();
  return plan;
}

}  // namespace

void Lifecycle::replay(const Checkpoint& checkpoint) {
  if (const auto* assigned = std::get_if<RunTaskAssigned>(&checkpoint)) {
    Assignment& task = assigned->kind == RunTaskKind::set_up_run ? set_up_ : clean_up_;
    task.agent = find_member(run_.lab.fleet, assigned->agent);
    task.assignments = 1;
  } else if (const auto* done = std::get_if<RunTaskDone>(&checkpoint)) {
    (done->kind == RunTaskKind::set_up_run ? set_up_ : clean_up_).done = true;
    if (done->kind != RunTaskKind::set_up_run) return;
    variables_ = done->values;
    if (done->failed) run_.stop(set_up_failed);
  } else if (std::holds_alternative<SetUpLost>(checkpoint)) {
    set_up_is_lost_ = true;
    verdicts_.set_up_agent_lost();
  }
  if (clean_up_.assignments > 0) run_.stop("the run was ending when its controller stopped");
}

bool Lifecycle::has_scripts() const {
  const Plan& plan = run_.plan;
  return plan.purpose == Purpose::run && !(plan.run_scripts.setup.empty() && plan.run_scripts.cleanup.empty());
}

bool Lifecycle::may_test_on(AgentId agent) const {
  const auto presence = open_.find(agent);
  return ready_ && (presence == open_.end() || !presence->second.closing);
}

void Lifecycle::open_on(AgentId agent, bool sets_up) {
  if (!open_.try_emplace(agent).second) return;
  if (!plan_for_agents_) plan_for_agents_ = for_agents(run_.plan);
  run_.lab.orders.emplace_back(agent, OpenRun{run_.id, *plan_for_agents_, run_.secrets, sets_up, variables_});
}

bool Lifecycle::needs(AgentId agent) const {
  const auto has_role = [&](const Assignment& watcher) {
    return watcher.agent == agent && !run_.plan.roles[watcher.role].require.empty();
  };
  return is_open_on(agent) &&
         (agent == set_up_.agent || agent == clean_up_.agent || is_combining_on(agent) ||
          (watchers_ && std::ranges::any_of(*watchers_, has_role)) || run_.backlog.has_fixture_on(agent));
}

void Lifecycle::close_on(AgentId agent) {
  Presence& presence = open_.at(agent);
  presence.closing = true;
  if (!std::exchange(presence.told_to_close, true)) run_.lab.orders.emplace_back(agent, CloseRun{run_.id});
}

void Lifecycle::prepare() {
  if (ready_) return;
  if (has_scripts() && !set_up_.done) {
    if (set_up_.agent) {
      send(set_up_);
    } else if (set_up_.assignments == most_assignments) {
      run_.ledger.report({Severity::incomplete, "", "every agent that began the run's set-up was lost"});
      run_.stop(set_up_failed);
    } else {
      assign(set_up_);
    }
    return;
  }
  if (!watchers_) start_watchers();
  for (Assignment& watcher : watchers_.value()) send(watcher);
  ready_ = std::ranges::all_of(*watchers_, &Assignment::done);
  if (!ready_) return;
  set_up_idle_agents();
  run_.backlog.announce();
}

/// While one agent sets up and lists the tests, the others have no lease that would make them begin.
void Lifecycle::set_up_idle_agents() {
  const Plan& plan = run_.plan;
  if (plan.purpose != Purpose::run || plan.agent_scripts.setup.empty() || !run_.discovery.is_listing()) return;
  const bool names_each_test = !plan.only.empty() && std::ranges::count(plan.only, "", &NamedTest::name) == 0;
  std::size_t wanted = names_each_test ? plan.only.size() : run_.lab.fleet.size();
  // The one agent that a single test needs is the one that lists it.
  if (wanted == 1 || plan.replay) return;
  for (AgentId agent = 0; agent < run_.lab.fleet.size() && wanted > 0; ++agent) {
    const AgentState& member = run_.lab.fleet[agent];
    if (!member.has_free_slot() || member.draining || run_.backlog.classes_of(agent).empty()) continue;
    open_on(agent, true);
    --wanted;
  }
}

void Lifecycle::start_watchers() {
  std::vector<Assignment>& watchers = watchers_.emplace();
  const Plan& plan = run_.plan;
  std::set<AgentId> set_apart;
  for (std::uint32_t index = 0; plan.purpose == Purpose::run && index < plan.roles.size(); ++index) {
    const CollectingRole& role = plan.roles[index];
    const Strings require = with_features(role.require, plan);
    const std::size_t before = watchers.size();
    for (AgentId agent = 0; agent < run_.lab.fleet.size(); ++agent) {
      if (!run_.lab.fleet[agent].takes_work() || !meets_all(run_.lab.fleet[agent].profile.attributes, require))
        continue;
      watchers.push_back({RunTaskKind::watch, index, agent});
      if (!role.require.empty()) set_apart.insert(agent);
    }
    if (watchers.size() > before) continue;
    Strings kinds;
    for (const CollectorSettings& collector : role.collectors) kinds.push_back(collector.kind);
    run_.ledger.report(
        {Severity::note, "",
         fmt::format("no agent for the role \"{}\", so this was not collected: {}", role.name, join(kinds, ", ")),
         explain_no_match(run_.lab.fleet, require)});
  }
  // A watched machine runs tests only if no other can.
  Backlog& backlog = run_.backlog;
  for (const AgentId agent : set_apart) {
    const bool replaceable = std::ranges::all_of(backlog.classes_of(agent), [&](RequirementClassId class_id) {
      return std::ranges::any_of(backlog.agents_of(class_id),
                                 [&](AgentId other) { return !set_apart.contains(other); });
    });
    if (replaceable && !backlog.classes_of(agent).empty()) backlog.bench(agent);
  }
}

bool Lifecycle::may_take_task(AgentId agent) const {
  const AgentState& member = run_.lab.fleet[agent];
  return member.connected && member.paused_because.empty() && !(is_open_on(agent) && open_.at(agent).told_to_close);
}

/// The choice is stored before the task is sent, so that a controller which resumes the run asks the same agent.
bool Lifecycle::assign(Assignment& task) {
  const auto rank = [&](AgentId agent) {
    return std::tuple(agent != set_up_.agent, !is_open_on(agent), run_.lab.fleet[agent].used_slots);
  };
  for (AgentId agent = 0; agent < run_.lab.fleet.size(); ++agent) {
    const AgentState& member = run_.lab.fleet[agent];
    const bool suits = agent == set_up_.agent || (!member.draining && !run_.backlog.classes_of(agent).empty());
    if (may_take_task(agent) && suits && (!task.agent || rank(agent) < rank(*task.agent))) task.agent = agent;
  }
  if (!task.agent) return false;
  ++task.assignments;
  run_.ledger.checkpoint(RunTaskAssigned{task.kind, run_.lab.fleet[*task.agent].profile.name});
  return true;
}

void Lifecycle::send(Assignment& task) {
  if (task.done || task.sent || !task.agent) return;
  if (!run_.lab.fleet[*task.agent].connected) {
    if (!is_open_on(*task.agent)) gone_from(*task.agent);
    return;
  }
  if (is_open_on(*task.agent) && open_[*task.agent].told_to_close) return;
  open_on(*task.agent);
  RunTask order{run_.id, task.kind, task.role, variables_};
  if (task.kind == RunTaskKind::combine) {
    order.suite = run_.discovery.source(task.role).suite;
    order.configuration = run_.discovery.source(task.role).configuration;
    for (const PartialResult& part : task.to_combine) order.partial_results.push_back(part.hash);
  }
  run_.lab.orders.emplace_back(*task.agent, std::move(order));
  task.sent = true;
}

void Lifecycle::heard_from(AgentId agent, Seconds now) {
  if (agent == set_up_.agent && run_.lab.fleet[agent].paused_because.empty()) verdicts_.set_up_agent_heard(now);
}

void Lifecycle::receive(AgentId agent, RunTaskDone done) {
  if (done.kind == RunTaskKind::close_hosts) {
    open_.at(agent).closed_hosts = done.role;
    return;
  }
  if (done.kind == RunTaskKind::watch) {
    for (std::size_t index = 0; watchers_ && index < watchers_->size(); ++index) {
      Assignment& watcher = (*watchers_)[index];
      watcher.done |= watcher.agent == agent && watcher.role == done.role;
    }
    return;
  }
  if (done.kind == RunTaskKind::combine) {
    if (!is_combining_on(agent) || to_combine_.value().back().role != done.role) return;
    if (done.failed && !run_.is_stopped())
      run_.ledger.report({Severity::incomplete, run_.discovery.source(done.role).title, not_combined});
    to_combine_.value().pop_back();
    return;
  }
  const bool is_set_up = done.kind == RunTaskKind::set_up_run;
  Assignment& task = is_set_up ? set_up_ : clean_up_;
  if (task.agent != agent || task.done) return;
  task.done = true;
  if (is_set_up) variables_ = done.values;
  // The agent has normally said more, but the verdict must not rest on that.
  if (done.failed && !run_.ledger.account().has_failed() && !(is_set_up && run_.is_stopped())) {
    run_.ledger.report({.message = is_set_up ? set_up_failed : "the run's clean-up failed"});
  }
  if (done.failed && is_set_up) run_.stop(set_up_failed);
  run_.ledger.publish(StepEnded{is_set_up ? set_up_step : clean_up_step});
  run_.ledger.checkpoint(std::move(done));
}

void Lifecycle::found_on(AgentId agent, bool closing) {
  // A run that this controller has not stopped was being closed by an earlier one, and that cannot be undone.
  const bool by_another = closing && !run_.is_stopped();
  const bool must_close = by_another || (is_open_on(agent) && open_[agent].told_to_close);
  open_[agent] = {.closing = closing || must_close, .told_to_close = must_close};
  if (must_close) run_.lab.orders.emplace_back(agent, CloseRun{run_.id});
  for (Assignment* task : {&set_up_, &clean_up_}) task->sent &= task->agent != agent;
  if (is_combining_on(agent)) to_combine_.value().back().sent = false;
  for (std::size_t index = 0; watchers_ && index < watchers_->size(); ++index) {
    (*watchers_)[index].sent &= (*watchers_)[index].agent != agent;
  }
}

void Lifecycle::gone_from(AgentId agent) {
  open_.erase(agent);
  if (agent == set_up_.agent && set_up_.done && !clean_up_.done && !std::exchange(set_up_is_lost_, true)) {
    run_.ledger.checkpoint(SetUpLost{});
    verdicts_.set_up_agent_lost();
  }
  for (Assignment* task : {&set_up_, &clean_up_, is_combining_on(agent) ? &to_combine_.value().back() : nullptr}) {
    if (task == nullptr || task->agent != agent || task->done) continue;
    task->agent.reset();
    task->sent = false;
  }
  for (std::size_t index = 0; watchers_ && index < watchers_->size(); ++index) {
    (*watchers_)[index].done |= (*watchers_)[index].agent == agent;
  }
  run_.backlog.announce();
}

/// Whether the agent has a part in the run after its tests.
bool Lifecycle::stays_open(AgentId agent) const {
  const bool watches = watchers_ && std::ranges::count(*watchers_, agent, &Assignment::agent) > 0;
  return !open_.at(agent).told_to_close &&
         (watches || agent == set_up_.agent || agent == clean_up_.agent || is_combining_on(agent));
}

/// Has the agents that stay open close their hosts, while tests could still be run again and their partial results
/// combined. True once they have.
bool Lifecycle::close_hosts() {
  const RunAccount& account = run_.ledger.account();
  const bool is_needed = !run_.is_stopped() && account.has_open_hosts() && clean_up_.assignments == 0;
  const std::uint32_t round = account.times_reopened();
  bool closed = true;
  for (auto& [agent, presence] : open_) {
    if (!is_needed || !stays_open(agent) || presence.closed_hosts == round) continue;
    closed = false;
    if (std::exchange(presence.told_to_close_hosts, round) != round)
      run_.lab.orders.emplace_back(agent, RunTask{run_.id, RunTaskKind::close_hosts, round});
  }
  return closed;
}

/// True once they have closed.
bool Lifecycle::close_agents(bool all) {
  bool closed = true;
  for (auto& [agent, presence] : open_) {
    if (!all && stays_open(agent)) continue;
    closed = false;
    close_on(agent);
  }
  return closed;
}

void Lifecycle::wind_up(bool leases_out, Seconds now) {
  for (auto& [agent, presence] : open_) {
    if (run_.is_stopped() && !std::exchange(presence.told_to_abort, true))
      run_.lab.orders.emplace_back(agent, AbortRun{run_.id});
  }
  const bool hosts_are_closed = !leases_out && close_hosts();
  if (!close_agents(false) || !hosts_are_closed) return;
  if (clean_up_.assignments == 0 && verdicts_.rerun_unproven()) return;
  if (set_up_.agent && !set_up_.done && is_open_on(*set_up_.agent)) {
    send(set_up_);  // It must have ended, if only by being aborted, before its clean-up starts.
    if (!open_[*set_up_.agent].told_to_close) return;
  }
  over_ = combine(now) && clean_up(now) && close_agents(true);
}

bool Lifecycle::is_combining_on(AgentId agent) const {
  return to_combine_ && !to_combine_->empty() && to_combine_->back().agent == agent;
}

void Lifecycle::find_what_to_combine() {
  std::vector<Assignment>& tasks = to_combine_.emplace();
  for (SourceId id = 0; id < run_.discovery.source_count(); ++id) {
    const Source& source = run_.discovery.source(id);
    auto parts = partial_results_among(run_.ledger.artifacts(), source.suite, source.configuration);
    if (!parts.empty()) tasks.push_back({.kind = RunTaskKind::combine, .role = id, .to_combine = std::move(parts)});
  }
}

/// True once there is nothing more to do about it. It is not stored, since doing it twice does no harm.
bool Lifecycle::combine(Seconds now) {
  if (run_.is_stopped() || run_.plan.experiment) return true;
  if (!to_combine_) find_what_to_combine();
  if (to_combine_.value().empty()) return true;
  Assignment& task = to_combine_.value().back();
  if (!task.agent && task.assignments < most_assignments) choose_combiner(task);
  if (task.agent) {
    waiting_to_combine_since_.reset();
    send(task);
    return false;
  }
  const Seconds since = waiting_to_combine_since_.value_or(now);
  waiting_to_combine_since_ = since;
  if (now < since + run_.lab.times.wait_for_lost_agent_s()) return false;
  run_.ledger.report({Severity::incomplete, run_.discovery.source(task.role).title,
                      fmt::format("{}, since no agent was left", not_combined)});
  to_combine_.value().clear();
  return true;
}

/// One that has run some of the tests is known to have all that they need.
void Lifecycle::choose_combiner(Assignment& task) {
  const Strings require = with_features(run_.discovery.source(task.role).require, run_.plan);
  const auto has_part = [&](AgentId agent) {
    return std::ranges::count(task.to_combine, run_.name_of(agent), &PartialResult::agent) > 0;
  };
  const auto rank = [&](AgentId agent) {
    return std::tuple(!has_part(agent), run_.lab.fleet[agent].draining, run_.lab.fleet[agent].used_slots);
  };
  for (AgentId agent = 0; agent < run_.lab.fleet.size(); ++agent) {
    const AgentState& member = run_.lab.fleet[agent];
    const bool suits = has_part(agent) || (member.takes_work() && meets_all(member.profile.attributes, require));
    if (may_take_task(agent) && suits && (!task.agent || rank(agent) < rank(*task.agent))) task.agent = agent;
  }
  if (task.agent) ++task.assignments;
}

/// True once there is nothing more to do about it.
bool Lifecycle::clean_up(Seconds now) {
  if (set_up_.assignments == 0 && has_scripts() && !run_.is_stopped() && !std::exchange(clean_up_.done, true)) {
    // No test needed them, as in a shard that got none.
    for (const char* step : {set_up_step, clean_up_step}) run_.ledger.publish(StepEnded{step});
  }
  if (set_up_.assignments == 0 || clean_up_.done) return true;
  if (clean_up_.agent) {
    send(clean_up_);
    return false;
  }
  if (clean_up_.assignments < most_assignments && assign(clean_up_)) {
    waiting_to_clean_up_since_.reset();
    return false;
  }
  const Seconds since = waiting_to_clean_up_since_.value_or(now);
  waiting_to_clean_up_since_ = since;
  if (now < since + run_.lab.times.wait_for_lost_agent_s()) return false;
  run_.ledger.report({Severity::incomplete, "", "no agent was left to run the run's clean-up"});
  clean_up_.done = true;
  return true;
}

}  // namespace muster
