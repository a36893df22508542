#include "pools/reconciler.h"

#include <algorithm>
#include <cmath>
#include <set>

namespace muster::pools {
namespace {

// The pauses before the fifth failure come to 15 s, which outlasts an engine's change of leader.
constexpr Seconds first_back_off_s = 1;
constexpr Seconds longest_back_off_s = 30;
constexpr std::uint32_t failures_until_runs_give_up = 5;

// An engine is asked often just after a change, and then less and less.
constexpr Seconds shortest_listing_gap_s = 1;
constexpr Seconds longest_listing_gap_s = 30;

constexpr std::size_t most_starts_at_once = 20;
constexpr Seconds usual_start_s = 2;
constexpr Seconds time_to_connect_s = 30;
constexpr Seconds time_to_exit_s = 10;
constexpr Seconds time_to_stop_s = 60;

}  // namespace

bool Reconciler::is_listing_due(Seconds now) const {
  if (settings_.is_external()) return false;
  if (!can_list_) return now >= retry_at_;
  return now - listed_at_ >= std::clamp((now - changed_at_) / 4, shortest_listing_gap_s, longest_listing_gap_s);
}

Strings Reconciler::listed(Jobs jobs, Seconds now) {
  if (std::exchange(listing_has_failed_, false)) recover();
  can_list_ = true;
  listed_at_ = now;
  jobs_ = std::move(jobs);
  std::erase_if(spared_until_, [&](const auto& entry) { return !jobs_.contains(entry.first); });
  std::erase_if(cleared_, [&](const std::string& name) { return !jobs_.contains(name); });

  // Jobs that start together mostly fail alike, so the oldest speaks for all.
  std::map<JobState, std::pair<Seconds, std::string>> oldest;
  for (const auto& [name, start] : starting_) {
    const auto job = jobs_.find(name);
    if (job == jobs_.end() || (job->second == JobState::live && now - start.asked_at < usual_start_s)) continue;
    auto& entry = oldest.try_emplace(job->second, start.asked_at, name).first->second;
    entry = std::min(entry, {start.asked_at, name});
  }
  Strings names;
  names.reserve(oldest.size());
  for (auto& [state, entry] : oldest) names.push_back(std::move(entry.second));
  return names;
}

void Reconciler::listing_failed(const std::string& reason, Seconds now) {
  can_list_ = false;
  listing_has_failed_ = true;
  fail(reason, now);
}

void Reconciler::explained(const std::string& name, const std::string& reason) {
  if (awaits(name)) starting_[name].reason = reason;
}

void Reconciler::started(const std::string& name, Seconds now) {
  starting_[name] = {now};
  jobs_[name] = JobState::live;
  changed_at_ = now;
  ++counts_.starting;
}

void Reconciler::start_failed(const std::string& reason, Seconds now) {
  fail(reason, now);
  changed_at_ = now;  // The job may have been made all the same.
}

bool Reconciler::has_ended(const std::string& name) const {
  const auto job = jobs_.find(name);
  return listed_at_ > -never && (job == jobs_.end() || job->second == JobState::ended);
}

void Reconciler::fail(const std::string& reason, Seconds now) {
  retry_at_ = now + std::min(first_back_off_s * std::exp2(counts_.failures), longest_back_off_s);
  pool_.keeps_failing |= ++counts_.failures >= failures_until_runs_give_up;
  pool_.failed_at = now;
  pool_.reason = failure_ = reason;
}

void Reconciler::recover() {
  counts_.failures = 0;
  failure_.clear();
  retry_at_ = -never;
  short_since_.reset();
  pool_ = settings_.pool;
}

Steps Reconciler::decide(const Survey& survey, Seconds now) {
  Steps steps;
  counts_.desired = survey.desired;
  observe(survey, now);
  review_starts(steps, now);
  review_agents(survey, steps, now);
  for (const std::string& name : steps.forget) known_.erase(name);
  resize(survey, steps, now);
  if (settings_.is_external()) await_outsiders(now);
  if (can_list_) clear_jobs(steps, now);

  counts_.starting = static_cast<std::uint32_t>(starting_.size());
  pool_.reason = failure_;
  for (const auto& [name, start] : starting_) {
    if (!start.reason.empty()) pool_.reason = start.reason;
  }
  return steps;
}

void Reconciler::observe(const Survey& survey, Seconds now) {
  std::map<std::string, Known> known;
  for (const Enrolled& agent : survey.agents) {
    const auto before = known_.find(agent.name);
    Known& entry = known[agent.name] = before != known_.end() ? before->second : Known{now, now};
    const bool has_worked = std::exchange(entry.leases_held, agent.leases_held) != agent.leases_held;
    if (has_worked || agent.needed || !agent.connected) entry.idle_since = now;
    if (agent.present && !agent.connected) changed_at_ = now;
    if (!agent.connected || std::exchange(entry.has_connected, true)) continue;
    if (starting_.erase(agent.name) > 0 || settings_.is_external()) recover();
  }
  known_ = std::move(known);
}

void Reconciler::review_starts(Steps& steps, Seconds now) {
  std::optional<Start> failed;
  bool timed_out = false;
  std::erase_if(starting_, [&](const auto& entry) {
    const auto& [name, start] = entry;
    const bool ended = has_ended(name);
    if (!ended && now - start.asked_at < settings_.start_timeout_s) return false;
    if (known_.contains(name)) steps.forget.push_back(name);
    // What was asked for before the last failure is part of that failure.
    if (start.asked_at < pool_.failed_at && (ended || pool_.keeps_failing)) return true;
    if (!failed || failed->reason.empty()) {
      failed = start;
      timed_out = !ended;
    }
    return true;
  });
  if (!failed) return;
  if (timed_out) {
    time_out(failed->reason, now);
  } else {
    fail(failed->reason.empty() ? "its job ended before the agent joined" : failed->reason, now);
  }
}

/// One such wait is long enough for a run.
void Reconciler::time_out(const std::string& reason, Seconds now) {
  fail("no agent joined within " + format_duration(settings_.start_timeout_s) + (reason.empty() ? "" : ": " + reason),
       now);
  pool_.keeps_failing = true;
}

void Reconciler::review_agents(const Survey& survey, Steps& steps, Seconds now) {
  for (const Enrolled& agent : survey.agents) {
    Known& known = known_.at(agent.name);
    if (awaits(agent.name) || std::ranges::count(steps.forget, agent.name) > 0) continue;
    if (agent.connected) {
      if (!agent.offline || agent.needed) continue;
      known.dismissed = true;
      steps.dismiss.push_back(agent.name);
      continue;
    }
    const bool is_lost = !agent.present && (known.has_connected || now - known.since > time_to_connect_s);
    // While it is needed, the scheduler has yet to weigh its loss.
    if (!is_lost && (!has_ended(agent.name) || agent.needed)) continue;
    steps.forget.push_back(agent.name);
    if (known.dismissed && jobs_.contains(agent.name)) spared_until_[agent.name] = now + time_to_exit_s;
    changed_at_ = now;
  }
}

void Reconciler::resize(const Survey& survey, Steps& steps, Seconds now) {
  std::size_t away = 0;
  std::size_t leaving = 0;
  std::set<std::pair<Seconds, std::string>> idle;
  counts_.agents = 0;
  for (const Enrolled& agent : survey.agents) {
    const auto known = known_.find(agent.name);
    if (known == known_.end() || awaits(agent.name)) continue;
    if (agent.offline) {
      leaving += agent.needed ? 0 : 1;
    } else if (!agent.connected) {
      away += has_ended(agent.name) ? 0 : 1;
    } else {
      ++counts_.agents;
      if (now - known->second.idle_since >= settings_.idle_s) idle.emplace(known->second.idle_since, agent.name);
    }
  }
  std::size_t staying = counts_.agents;
  for (auto agent = idle.begin(); agent != idle.end() && staying > survey.desired; ++agent, --staying) {
    known_.at(agent->second).dismissed = true;
    steps.dismiss.push_back(agent->second);
  }

  // The newest are the furthest back in the engine's queue.
  const auto asked_at = [](const auto& entry) { return entry.second.asked_at; };
  while (!starting_.empty() && counts_.agents + starting_.size() > survey.desired) {
    const auto newest = std::ranges::max_element(starting_, {}, asked_at);
    if (now - asked_at(*newest) < settings_.idle_s) break;
    if (known_.erase(newest->first) > 0) steps.forget.push_back(newest->first);
    starting_.erase(newest);
  }

  const std::size_t supply = counts_.agents + away + starting_.size();
  if (!can_list_ || now < retry_at_ || supply >= survey.desired || supply + leaving >= pool_.maximum) return;
  // After a failure, one agent must join before more are risked.
  const std::size_t probes = starting_.empty() ? 1 : 0;
  steps.start = static_cast<std::uint32_t>(std::min({survey.desired - supply, pool_.maximum - supply - leaving,
                                                     counts_.failures > 0 ? probes : most_starts_at_once}));
}

void Reconciler::await_outsiders(Seconds now) {
  if (counts_.agents >= counts_.desired) return short_since_.reset();
  if (!short_since_) short_since_ = now;
  if (now - *short_since_ < settings_.start_timeout_s) return;
  short_since_ = now;
  time_out({}, now);
}

void Reconciler::clear_jobs(Steps& steps, Seconds now) {
  for (const auto& [name, state] : jobs_) {
    if (awaits(name) || known_.contains(name) || cleared_.contains(name)) continue;
    const auto spared = spared_until_.find(name);
    if (state == JobState::live && spared != spared_until_.end() && now < spared->second) continue;
    steps.stop.push_back(name);
    spared_until_[name] = now + time_to_stop_s;
    // Slurm lists a job for minutes after its end.
    if (state == JobState::ended) cleared_.insert(name);
  }
}

}  // namespace muster::pools
