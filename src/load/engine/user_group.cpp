#include "load/engine/user_group.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "load/model/measures.h"

namespace muster::load {
namespace {

// How long after a scenario's end an iteration that was planned before it may still start.
constexpr Seconds catch_up_s = 1;

// How long after the cool-down responses and tear-downs are waited for.
constexpr Seconds grace_s = 10;

// How long after the cool-down a pass that a threshold judges may go on.
constexpr Seconds overtime_s = 600;

constexpr Seconds hour_s = 3600;

}  // namespace

UserGroup::UserGroup(const LoopContext& context, const Scenario& scenario, const std::vector<UserPlacement>& members,
                     std::uint32_t pool_size)
    : context_(context),
      scenario_(scenario),
      program_(scenario, context.resources, context.tallies),
      recorder_(scenario, context.resources.job().plan.warm_up_s, context.tallies),
      mix_(WeightedRoundRobin::by_share(scenario.tests)),
      out_of_rows_(scenario.tests.size()),
      arrival_(context.client.loop, [this] { serve_arrivals(); }),
      end_(context.client.loop, [this] { reach_end(); }),
      grace_(context.client.loop, [this] { cut_off(); }),
      end_s_(scenario.end_s > 0 ? scenario.end_s : never),
      arrivals_{scenario.start_s, scenario.search ? 0 : end_s_, scenario.rate, scenario.stages},
      allowed_(scenario.goal ? scenario.initial_users : scenario.users) {
  if (pool_size > 0) pool_.emplace(client(), pool_size, members.front().source);
  for (const UserPlacement& member : members)
    users_.emplace_back(*this, member.number, member.source).own_test = member.test;
  // Groups would otherwise all begin with the same test.
  for (std::uint32_t turn = 0; turn < members.front().number % 1000; ++turn) mix_.next();
  for (const std::string& origin : program_.origins) {
    if (client().origins.find(Url::parse(origin).value())->secure) client().tls();
  }
}

void UserGroup::start() {
  if (scenario_.rate > 0) {
    for (auto user = users_.rbegin(); user != users_.rend(); ++user) free_.push_back(&*user);
    if (scenario_.search) return;
    // A count of iterations also gives the load a planned end.
    const Seconds last_due_s = scenario_.iterations > 0 ? arrivals_.time_of(scenario_.iterations) : never;
    end_.set(std::min(end_s_, last_due_s) + catch_up_s);
    return serve_arrivals();
  }
  end_.set(end_s_);
  for (User& user : users_) user.rest_until(entry_time(scenario_, user.number()));
}

void UserGroup::aim_for(std::uint32_t users) {
  if (!scenario_.goal || winding_down_) return;
  const std::uint32_t before = std::exchange(allowed_, users);
  for (User& user : users_) {
    if (user.number() >= before && user.number() < users && !user.active)
      user.rest_until(std::max(now(), scenario_.start_s));
  }
}

void UserGroup::begin_trial(std::uint32_t number, double rate) {
  if (!scenario_.search || number <= trial_ || winding_down_) return;
  trial_ = number;
  const Seconds start_s = now();
  arrivals_ = {start_s, start_s + scenario_.search->trial_s, rate};
  started_ = due_ = 0;
  end_.set(arrivals_.end_s + catch_up_s);
  serve_arrivals();
}

void UserGroup::reach_end() {
  if (!scenario_.search || !has_rows()) {
    count_missed();
    return wind_down();
  }
  if (trials_ended_ == trial_) return;
  count_due(never);
  count_missed();
  arrivals_.end_s = 0;
  trials_ended_ = trial_;
}

void UserGroup::stop_early() {
  allows_overtime_ = false;
  if (winding_down_ || is_finished()) return;
  end_.cancel();
  ended_at_ = end_s_ = arrivals_.end_s = std::min(end_s_, now());
  recorder_.close_window(end_s_);
  wind_down();
}

void UserGroup::count_due(Seconds until) {
  const std::uint64_t due = std::max(own_arrivals_before(until), due_);
  context_.tallies.traffic.arrivals_due += due - std::exchange(due_, due);
}

void UserGroup::add_to(Sample& sample) {
  sample.users += std::exchange(most_active_, active_);
  if (scenario_.rate > 0) count_due(sample.to_s);
  if (ended_at_) sample.ended_at_s[scenario_.name] = *std::exchange(ended_at_, std::nullopt);
  sample.trials_done = active_ == 0 ? trials_ended_ : std::max(trial_, 1U) - 1;
}

void UserGroup::set_active(User& user, bool active) {
  if (std::exchange(user.active, active) != active) active_ += active ? 1 : -1;
  most_active_ = std::max(most_active_, active_);
}

Seconds UserGroup::vary_thought(Seconds think_s) const {
  if (!scenario_.thinks) return 0;
  if (scenario_.think_deviation == 0 || think_s == 0) return think_s;
  return std::max(0.0, std::normal_distribution(think_s, think_s * scenario_.think_deviation)(randomness()));
}

const PreparedTest* UserGroup::choose_test(const User& user, std::uint32_t tests_done) {
  if (scenario_.mix == Mix::sequence) {
    return tests_done < program_.tests.size() && has_rows() ? &program_.tests[tests_done] : nullptr;
  }
  if (tests_done > 0) return nullptr;
  const std::optional<std::uint32_t> test = scenario_.mix == Mix::users ? user.own_test : mix_.next();
  return test && !out_of_rows_[*test] ? &program_.tests[*test] : nullptr;
}

void UserGroup::ran_out_of_rows(const PreparedTest& test) {
  fell_short(test);
  for (std::size_t index = 0; index < program_.tests.size(); ++index) {
    if (&program_.tests[index] != &test) continue;
    out_of_rows_[index] = true;
    mix_.withdraw(index);
  }
}

void UserGroup::fell_short(const PreparedTest& test) const {
  context_.shortfall(fmt::format(
      "the test {} ran out of unique rows before its load was delivered; add rows, or plan fewer iterations",
      test.test.name));
}

bool UserGroup::is_over_a_limit(const std::string& name, Seconds time_s) const {
  return std::ranges::any_of(context_.resources.job().plan.thresholds, [&](const Threshold& threshold) {
    return threshold.measure.subject == name && is_time(threshold.measure.metric) && is_upper_limit(threshold) &&
           !holds(time_s, threshold.comparison, threshold.limit);
  });
}

bool UserGroup::is_undecided(const std::string& name, Seconds time_s, bool has_failed) const {
  return std::ranges::any_of(context_.resources.job().plan.thresholds, [&](const Threshold& threshold) {
    const std::string& metric = threshold.measure.metric;
    if (threshold.only_warns || threshold.measure.subject != name || !is_upper_limit(threshold)) return false;
    if (has_failed) return false;  // It counts as an error, and has no time.
    return metric == "mean" || metric.starts_with("error") ||
           (is_time(metric) && holds(time_s, threshold.comparison, threshold.limit));
  });
}

bool UserGroup::allows_overtime(Seconds wait_s) const {
  return allows_overtime_ && now() + wait_s < over_at_ + overtime_s;
}

void UserGroup::left_undecided(const std::string& name) const {
  // A run that is stopped early has its verdict from what stopped it.
  if (!allows_overtime_) return;
  context_.shortfall(
      fmt::format("a pass of {}, which a threshold judges, would not end within {} of the cool-down; "
                  "make cool_down longer",
                  name, format_duration(overtime_s)));
}

void UserGroup::left_unfinished(const std::string& transaction) const {
  context_.note(fmt::format(
      "the figures of {} leave out passes that the end of the run cut short; a longer cool_down lets them finish",
      transaction));
}

bool UserGroup::has_rows() const { return std::ranges::count(out_of_rows_, false) > 0; }

std::uint64_t UserGroup::number_of_iteration(std::uint64_t own) const {
  return own / users_.size() * scenario_.users + users_[own % users_.size()].number();
}

bool UserGroup::has_iterations_left() const {
  return (scenario_.iterations == 0 || number_of_iteration(started_) < scenario_.iterations) && has_rows();
}

Seconds UserGroup::next_arrival() const {
  return has_iterations_left() ? arrivals_.time_of(number_of_iteration(started_)) : never;
}

std::uint64_t UserGroup::own_arrivals_before(Seconds time) const {
  if (time == never && arrivals_.end_s == never) time = now();
  std::uint64_t planned = arrivals_.count_before(time);
  if (scenario_.iterations > 0) planned = std::min(planned, scenario_.iterations);
  const auto in_last_round = [&](const User& user) { return user.number() < planned % scenario_.users; };
  return planned / scenario_.users * users_.size() + std::ranges::count_if(users_, in_last_round);
}

void UserGroup::serve_arrivals() {
  const Seconds until = now();
  while (!winding_down_) {
    const Seconds planned = next_arrival();
    if (planned == never) return end_.set(has_iterations_left() ? arrivals_.end_s : until);
    if (planned > until) return arrival_.set(planned);
    if (free_.empty()) return;
    User& user = *free_.back();
    free_.pop_back();
    ++started_;
    ++context_.tallies.traffic.arrivals_sent;
    set_active(user, true);
    user.start_iteration(planned);
  }
}

Seconds UserGroup::pace_gap() const {
  const auto add_share = [](double sum, const Test& test) { return sum + test.share; };
  return hour_s / std::accumulate(scenario_.tests.begin(), scenario_.tests.end(), 0.0, add_share);
}

void UserGroup::iteration_ended(User& user) {
  if (winding_down_ || !has_iterations_left()) {
    // Users that are waiting for their turn will get none.
    if (!winding_down_ && scenario_.rate == 0) stop_idle_users();
    return user.wind_down();
  }
  const Seconds thought = user.take_thought();
  if (scenario_.rate > 0) {
    // An arrival does not wait for the thoughts that end another.
    set_active(user, false);
    free_.push_back(&user);
    return arrival_.set(0);
  }
  if (scenario_.mix == Mix::pace) return user.rest_until(user.next_start);
  if (thought + scenario_.pause_s > 0) return user.rest_until(now() + thought + scenario_.pause_s);
  rested(user);
}

bool UserGroup::waits_for_stage(User& user) {
  const Seconds time = now();
  const Seconds wanted_at = next_active_time(scenario_, user.number(), time);
  if (wanted_at <= time) return false;
  set_active(user, false);
  user.next_start = never;
  user.rest_until(wanted_at);
  return true;
}

void UserGroup::rested(User& user) {
  if (!has_iterations_left()) return stop_idle_users();
  if (!scenario_.stages.empty() && waits_for_stage(user)) return;
  set_active(user, user.number() < allowed_);
  if (!user.active) {
    user.next_start = never;
    return;
  }
  if (scenario_.mix == Mix::pace) {
    const Seconds gap = pace_gap();
    if (user.next_start == never) {
      user.next_start = now() + gap * user.number() / scenario_.users;
      return user.rest_until(user.next_start);
    }
    user.next_start += scenario_.vary_pace ? std::exponential_distribution(1 / gap)(randomness()) : gap;
    ++context_.tallies.traffic.arrivals_sent;
  }
  ++started_;
  user.start_iteration(0);
}

void UserGroup::stop_idle_users() {
  if (std::exchange(idle_stopped_, true)) return;
  for (User& user : users_) user.wind_down();
}

void UserGroup::left(User& user) {
  set_active(user, false);
  ++gone_;
  // Once rows have run out, users that the pattern has yet to bring in would only keep the run waiting.
  if (scenario_.rate == 0 && !has_iterations_left()) stop_idle_users();
  if (!is_finished() || std::exchange(said_finished_, true)) return;
  if (scenario_.rate == 0 && scenario_.iterations > 0) ended_at_ = std::min(now(), end_s_);
  context_.group_finished();
}

void UserGroup::count_missed() {
  std::uint64_t& missed = context_.tallies.traffic.arrivals_missed;
  if (is_finished()) return;
  if (scenario_.rate > 0 && next_arrival() != never)
    missed += std::max(own_arrivals_before(never), started_) - started_;
  if (scenario_.mix != Mix::pace || !has_iterations_left()) return;
  // Being a little behind is part of a varied pace.
  const Seconds allowance = catch_up_s + (scenario_.vary_pace ? 3 * pace_gap() : 0);
  for (const User& user : users_) {
    const Seconds behind = end_s_ - user.next_start;
    if (user.active && behind > allowance) missed += static_cast<std::uint64_t>(behind / pace_gap());
  }
}

void UserGroup::wind_down() {
  if (is_finished()) return;
  winding_down_ = true;
  // A scenario that has started all its iterations before its time lets them finish.
  const Seconds cool_down_from = has_iterations_left() ? now() : std::max(now(), end_s_);
  over_at_ = cool_down_from + context_.resources.job().plan.cool_down_s;
  grace_.set(over_at_ + grace_s);
  for (User& user : users_) user.wind_down();
}

void UserGroup::cut_off() {
  constexpr Seconds look_again_s = 1;
  bool any_spared = false;
  for (User& user : users_) {
    const bool is_spared = user.is_in_overtime() || now() < user.overtime_ended_at() + grace_s;
    if (!is_spared) user.cut_off();
    any_spared |= is_spared;
  }
  if (any_spared) grace_.set(now() + look_again_s);
}

}  // namespace muster::load
