#include "load/control/load_run.h"

#include <fmt/core.h>

#include <algorithm>

#include "load/control/verdict.h"
#include "load/model/measures.h"
#include "load/model/schedule.h"
#include "load/model/shares.h"

namespace muster::load {
namespace {

constexpr Seconds steer_every_s = 1;

}  // namespace

LoadRun::LoadRun(Submission submission, LabState& lab, Seconds now)
    : id_(submission.id),
      plan_(std::move(submission.plan)),
      secrets_(std::move(submission.secrets)),
      fleet_(lab.fleet),
      pools_(lab.pools),
      orders_(lab.orders),
      started_{.name = plan_.load->name, .warm_up_s = plan_.load->warm_up_s, .end_s = planned_end(*plan_.load)},
      submitted_at_(now - submission.elapsed_s) {
  if (submission.resumed) {
    // Its agents' leases have run out by now, or soon will.
    invalidate("the controller stopped during the run, so the load stopped too");
    stopping_ = true;
    return;
  }
  ledger_.publish(started_);
  for (const std::string& note : plan_.load->notes) ledger_.report({Severity::note, "", note});
}

void LoadRun::invalidate(const std::string& message, const std::string& agent) {
  invalid_ = true;
  ledger_.report({.severity = Severity::incomplete, .message = message, .agent = agent});
}

void LoadRun::cancel(const std::string& reason) {
  if (phase_ >= Phase::closing) return;
  invalidate(reason);
  cancelled_ = stopping_ = true;
  steer_at_ = 0;
}

bool LoadRun::advance(Seconds now) {
  step(now);
  return false;
}

void LoadRun::receive(AgentId agent, Report report) {
  if (auto* told = std::get_if<LoadNews>(&report)) hear(agent, std::move(told->news));
  if (std::holds_alternative<RunClosed>(report)) gone_from(agent);
}

void LoadRun::step(Seconds now) {
  const auto all = [&](auto condition) {
    return std::ranges::all_of(parts_, [&](const auto& entry) { return condition(entry.first, entry.second); });
  };
  for (const auto& [agent, part] : std::map(parts_)) {
    if (!fleet_[agent].connected) gone_from(agent);
  }
  if (stopping_ && phase_ < Phase::running) close();
  if (phase_ == Phase::selecting) reserve(now);
  if (phase_ == Phase::draining &&
      all([&](AgentId agent, const Part& part) { return !part.generates || fleet_[agent].used_slots == 0; })) {
    prepare();
  }
  if (phase_ == Phase::preparing && all([](AgentId, const Part& part) { return part.ready; })) start(now);
  if (phase_ == Phase::running) {
    if (!stopping_ && all([](AgentId, const Part& part) { return part.ended || !part.generates; })) {
      stopping_ = true;
      steer_at_ = 0;
    }
    if (all([](AgentId, const Part& part) { return part.ended; })) close();
  }
  if (phase_ == Phase::running && now >= steer_at_) steer(now);
  if (phase_ == Phase::closing && parts_.empty()) finish(now);
}

bool LoadRun::could_supply(const AgentPool& pool) const {
  return selection_.wanted && muster::could_supply(pool, fleet_, *selection_.wanted, [&](AgentId agent) {
           return std::ranges::count(selection_.agents, agent) > 0;
         });
}

void LoadRun::add_demand(std::vector<Demand>& demands, Seconds /*now*/) const {
  for (const auto& [agent, part] : parts_) {
    if (!part.generates) continue;
    Demand& demand = demands.emplace_back(demand_on(agent, fleet_, pools_));
    demand.work_s = never;
    demand.width = whole_agent;
    demand.under_way = true;
  }
  if (phase_ != Phase::selecting || !selection_.wanted) return;
  Demand demand{.work_s = never, .at_once = std::max(plan_.load->agents, 1U), .width = whole_agent};
  std::ranges::copy_if(selection_.agents, std::back_inserter(demand.fixed_agents),
                       [&](AgentId agent) { return fleet_[agent].profile.pool.empty(); });
  for (std::size_t pool = 0; pool < pools_.size(); ++pool) {
    if (could_supply(pools_[pool])) demand.pools.push_back(pool);
  }
  demands.push_back(std::move(demand));
}

void LoadRun::reserve(Seconds now) {
  selection_ = select_agents(plan_, fleet_, pools_);
  if (!selection_.lacking.empty()) {
    for (const AgentPool& pool : pools_) {
      const auto is_in_pool = [&](AgentId agent) { return fleet_[agent].profile.pool == pool.name; };
      const bool has_room = std::ranges::count_if(selection_.agents, is_in_pool) < pool.maximum;
      if (!has_room || !pool.is_worth_waiting_for(submitted_at_) || !could_supply(pool)) continue;
      waiting_for_ = describe_wait(pool);
      return;
    }
    waiting_for_ = "matching agents";
    if (now < submitted_at_ + plan_.wait_s) return;
    invalidate(selection_.lacking);
    return close();
  }
  std::map<AgentId, Part> parts;
  for (std::size_t position = 0; position < selection_.agents.size(); ++position) {
    const Participant& participant = selection_.participants[position];
    const bool generates = participant.users > 0;
    if (generates && fleet_[selection_.agents[position]].reserved) {
      waiting_for_ = participant.name + ", which has another load run";
      return;
    }
    if (generates || !participant.role.empty()) parts[selection_.agents[position]] = {position, generates};
  }
  parts_ = std::move(parts);
  for (const auto& [agent, part] : parts_) fleet_[agent].reserved |= part.generates;
  waiting_for_ = "its agents to finish their tests";
  phase_ = Phase::draining;
}

void LoadRun::prepare() {
  for (const auto& [agent, part] : parts_) {
    Plan plan = plan_;
    if (!part.generates) plan = {.load = std::make_shared<LoadPlan>(LoadPlan{.warm_up_s = started_.warm_up_s})};
    orders_.emplace_back(agent, OpenRun{id_, std::move(plan), secrets_});
    orders_.emplace_back(agent, PrepareLoad{id_, assignment_for(selection_, part.position, fleet_[agent].profile)});
  }
  waiting_for_ = "its agents to get ready";
  phase_ = Phase::preparing;
}

void LoadRun::start(Seconds now) {
  for (const Participant& participant : selection_.participants) {
    if (participant.users > 0 || !participant.role.empty()) started_.participants.push_back(participant);
  }
  for (const Scenario& scenario : plan_.load->scenarios) {
    for (Window& window : windows_of(scenario, started_.warm_up_s)) started_.windows.push_back(std::move(window));
  }
  if (plan_.load->scenarios.front().search) {
    search_.emplace(*plan_.load, started_);
  } else {
    std::ranges::remove_copy_if(plan_.load->thresholds, std::back_inserter(started_.thresholds),
                                &Threshold::only_warns);
  }
  ledger_.publish(started_);
  totals_ = Totals(started_);
  for (const Scenario& scenario : plan_.load->scenarios) {
    if (scenario.goal) goals_.emplace_back(scenario, started_);
  }
  waiting_for_.clear();
  started_at_ = now;
  phase_ = Phase::running;
}

void LoadRun::steer(Seconds now) {
  Steering steering{.go = true, .stop = stopping_, .wind_down = aborted_};
  if (search_) search_->steer(steering);
  const std::vector<Scenario>& scenarios = plan_.load->scenarios;
  if (!goals_.empty()) steering.users.resize(scenarios.size());
  for (const GoalSeeker& goal : goals_) steering.users[&goal.scenario() - scenarios.data()] = goal.users();
  for (const auto& [agent, part] : parts_) {
    if (!part.ended) orders_.emplace_back(agent, SteerLoad{id_, steering});
  }
  steer_at_ = now + steer_every_s;
}

void LoadRun::hear(AgentId agent, News news) {
  if (!is_open_on(agent) || phase_ >= Phase::closing) return;
  Part& part = parts_.at(agent);
  const Participant& participant = selection_.participants[part.position];
  part.ready |= news.ready;
  if (news.sample && phase_ == Phase::running) {
    news.sample->agent = participant.name;
    take(*news.sample, participant);
  }
  if (!news.note.empty()) ledger_.report({.severity = Severity::note, .message = news.note, .agent = participant.name});
  if (!news.shortfall.empty() && shortfalls_.insert(news.shortfall).second)
    invalidate(news.shortfall, participant.name);
  if (news.ended && news.failure.empty() && !stopping_ &&
      (phase_ != Phase::running || !totals_.agents().at(participant.name).finished)) {
    news.failure = "it stopped early";
  }
  if (!news.failure.empty()) {
    invalidate(fmt::format("{} could not do its part: {}", participant.name, news.failure), participant.name);
    stopping_ = true;
    steer_at_ = 0;
  }
  part.ended |= news.ended;
}

void LoadRun::take(const Sample& sample, const Participant& participant) {
  Totals alone({.participants = {participant}});
  try {
    alone.add(sample);
    totals_.add(sample);
    if (search_ && search_->observe(sample)) steer_at_ = 0;
    for (GoalSeeker& goal : goals_) {
      const std::uint32_t before = goal.users();
      goal.observe(sample);
      if (goal.users() != before) steer_at_ = 0;
    }
  } catch (const InputError& error) {
    return invalidate(fmt::format("{} sent a {}", participant.name, error.what()), participant.name);
  }
  ledger_.publish(sample);
  const std::optional<std::string> reason = watch_.observe(sample, alone, totals_);
  if (!reason || std::exchange(aborted_, true)) return;
  ledger_.report({Severity::failure, "", *reason});
  steer_at_ = 0;
}

void LoadRun::release(AgentId agent) {
  if (parts_.at(agent).generates) fleet_[agent].reserved = false;
  parts_.erase(agent);
}

void LoadRun::gone_from(AgentId agent) {
  if (!parts_.contains(agent)) return;
  const bool had_ended = parts_.at(agent).ended || phase_ == Phase::closing;
  release(agent);
  if (had_ended) return;
  const std::string& name = fleet_[agent].profile.name;
  if (phase_ != Phase::running) {
    stopping_ = true;
    return invalidate(name + " was lost before the load began", name);
  }
  // The others go on, so that what they measure is kept.
  invalidate(fmt::format("{} was lost after {}", name, format_duration(totals_.agents().at(name).heard_until_s)), name);
}

void LoadRun::close() {
  for (const auto& [agent, part] : std::map(parts_)) {
    if (!is_open_on(agent)) {
      release(agent);
      continue;
    }
    orders_.emplace_back(agent, AbortRun{id_});
    orders_.emplace_back(agent, CloseRun{id_});
  }
  phase_ = Phase::closing;
}

void LoadRun::finish(Seconds now) {
  for (const GoalSeeker& goal : goals_) {
    if (goal.was_blind())
      invalidate(fmt::format("no data for the goal \"{}\"", describe(goal.scenario().goal->measure)));
  }
  for (Problem& warning : watch_.warnings()) ledger_.report(std::move(warning));
  const Ending ending = invalid_ ? Ending::invalid : aborted_ ? Ending::aborted : Ending::as_planned;
  Judgement judgement = search_ ? search_->judgement(ending) : judge(*plan_.load, totals_, ending);
  for (const GoalSeeker& goal : goals_) judgement.judged.answers.push_back(goal.answer());
  for (Problem& problem : judgement.problems) ledger_.report(std::move(problem));
  const LoadVerdict verdict = judgement.judged.verdict;
  ExitCode code = verdict == LoadVerdict::passed ? ExitCode::passed : ExitCode::failed;
  if (verdict == LoadVerdict::invalid) code = cancelled_ ? ExitCode::cancelled : ExitCode::incomplete;
  ledger_.publish(std::move(judgement.judged));
  ledger_.publish(RunEnded{static_cast<std::int32_t>(code), now - submitted_at_});
  phase_ = Phase::over;
}

Progress LoadRun::progress(Seconds now) const {
  Progress progress{.busy_agents = static_cast<std::uint32_t>(parts_.size()), .waiting_for = waiting_for_};
  if (phase_ == Phase::running && started_.end_s > 0)
    progress.left_s = std::max(started_at_ + started_.end_s - now, 0.0);
  return progress;
}

}  // namespace muster::load
