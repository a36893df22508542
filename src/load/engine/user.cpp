#include "load/engine/user.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "load/engine/user_group.h"

namespace muster::load {
namespace {

// After this many steps with no request, other users get a turn.
constexpr unsigned most_steps_at_once = 1000;
constexpr std::size_t most_dependents = 1000;

// Keeps a user whose requests fail at once from spinning.
constexpr Seconds pause_when_unanswered_s = 0.02;

/// Spreads users evenly over shares. Each mix has its own irrational `stride`, so that mixes do not line up.
template <class Item>
std::uint32_t draw(const std::vector<Item>& items, std::uint32_t user, double stride) {
  double total = 0;
  for (const Item& item : items) total += item.share;
  double point = std::fmod(0.5 + user * stride, 1.0) * total;
  std::uint32_t index = 0;
  while (index + 1 < items.size() && point >= items[index].share) point -= items[index++].share;
  return index;
}

constexpr double golden_ratio = 0.6180339887498949;
constexpr double silver_ratio = 0.4142135623730951;

std::uint32_t connection_limit(const Scenario& scenario, std::uint32_t user) {
  return (scenario.browsers.empty() ? Browser() : scenario.browsers[draw(scenario.browsers, user, golden_ratio)])
      .connections;
}

}  // namespace

User::User(UserGroup& group, std::uint32_t number, platform::SocketSource source)
    : UserSession(group.client(), group.program(), group.tracer()),
      Timer(client.loop),
      group_(group),
      own_pool_(client, connection_limit(group.scenario(), number), source) {
  const Scenario& scenario = group.scenario();
  scope.user = number + 1;
  pool = group.shared_pool() != nullptr ? group.shared_pool() : &own_pool_;
  has_planned_starts = scenario.rate > 0;
  browser = draw(scenario.browsers, number, golden_ratio);
  if (!scenario.networks.empty()) network = &scenario.networks[draw(scenario.networks, number, silver_ratio)];
  if (network != nullptr && network->down_kbps + network->up_kbps + network->round_trip_s == 0) network = nullptr;
}

void User::start_iteration(Seconds planned) {
  cancel();
  late_s_ = has_planned_starts ? std::max(loop().now() - planned, 0.0) : 0;
  tests_done_ = 0;
  reached_a_server_ = false;
  const double new_percent = group_.scenario().new_users_percent;
  const bool first = scope.iteration++ == 0;
  scope.is_new = first || (new_percent > 0 && random_fraction() * 100 < new_percent);
  stage_ = scope.is_new ? Stage::parting : Stage::setting_up;
  if (!scope.is_new || first || !program.teardown || !enter(*program.teardown)) next_test();
  advance();
}

void User::become_new() {
  cookies = {};
  cache = {};
  std::ranges::fill(scope.variables, std::nullopt);
  own_pool_.close_idle();
}

bool User::take_rows() {
  for (const std::uint32_t table : test_->tables) {
    const std::optional<std::uint32_t> row = program.names.tables()[table]->take();
    if (!row) return false;
    scope.rows[table] = *row;
  }
  return true;
}

bool User::enter(const PreparedTest& test) {
  test_ = &test;
  if (!take_rows()) {
    group_.ran_out_of_rows(test);
    return false;
  }
  first_failure_.clear();
  push(test.steps, nullptr);
  frames_.back().started -= late_s_;
  if (test.test.fresh_variables) std::ranges::fill(scope.variables, std::nullopt);
  try {
    for (const auto& [slot, value] : test.first_values) {
      if (!scope.variables[slot]) scope.variables[slot] = value.fill(scope);
    }
  } catch (const StepError& error) {
    fail(error.what());
  }
  return true;
}

/// Enters whichever test comes next. With none, it leaves `frames_` empty.
void User::next_test() {
  if (stage_ == Stage::leaving) return;
  if (stage_ == Stage::parting) {
    become_new();
    stage_ = Stage::setting_up;
    if (program.setup) {
      if (!enter(*program.setup)) stage_ = Stage::leaving;
      return;
    }
  }
  stage_ = Stage::working;
  while (const PreparedTest* test = group_.choose_test(*this, tests_done_)) {
    const bool entered = enter(*test);
    if (entered || group_.scenario().mix == Mix::sequence) ++tests_done_;
    if (entered) return;
  }
}

void User::push(const std::vector<Node>& steps, const Node* node) {
  const bool is_timed = node == nullptr || node->series != nullptr;
  frames_.push_back({.steps = &steps, .node = node, .started = is_timed ? working_time() : 0, .failures = failures_});
}

void User::pop() {
  const Frame frame = frames_.back();
  frames_.pop_back();
  Series* series = frame.node == nullptr ? test_->series : frame.node->series;
  if (series == nullptr) return;
  ++series->count;
  series->latency.record(working_time() - frame.started);
  if (failures_ == frame.failures) return;
  ++series->errors;
  if (frame.node == nullptr && !first_failure_.empty()) series->blame(first_failure_);
}

void User::fail(const std::string& cause) {
  ++failures_;
  if (first_failure_.empty()) first_failure_ = cause;
  if (trace) trace({.name = test_->test.name, .error = cause});
}

bool User::is_met(const Node& node) { return !node.condition || main_.inspect().passes(*node.condition); }

bool User::repeats(Frame& loop) {
  const Step& step = loop.node->step;
  if (step.most_passes && loop.passes >= *step.most_passes) return false;
  if (loop.node->slot) {
    scope.variables[*loop.node->slot] = fmt::format("{:.15g}", step.count_from + step.count_by * loop.passes);
  }
  if (!is_met(*loop.node) || (loop.passes > 0 && step.advance_data && !take_rows())) return false;
  ++loop.passes;
  loop.next = 0;
  return true;
}

Seconds User::take_thought() {
  const Seconds thought = std::exchange(to_think_s_, 0);
  return reached_a_server_ ? thought : std::max(thought, pause_when_unanswered_s);
}

/// Called before anything that takes time.
bool User::must_wait() {
  if (stage_ == Stage::leaving ? group_.is_cut_off() : group_.is_over_by(to_think_s_)) {
    leave();
    return true;
  }
  if (to_think_s_ == 0) return false;
  thought_s_ += to_think_s_;
  set(loop().now() + std::exchange(to_think_s_, 0));
  return true;
}

/// False when it has to wait.
bool User::take_step(const Node& node) {
  const Step& step = node.step;
  if (step.kind == StepKind::request && must_wait()) return false;
  ++frames_.back().next;
  switch (step.kind) {
    case StepKind::request:
      page_started_ = loop().now() - late_s_;
      failures_before_page_ = failures_;
      main_.start(*node.request, std::exchange(late_s_, 0));
      return false;
    case StepKind::think:
      to_think_s_ += group_.vary_thought(step.think_s);
      break;
    case StepKind::set:
      scope.variables[*node.slot] = node.value.fill(scope);
      break;
    case StepKind::transaction:
      push(node.steps, &node);
      frames_.back().started -= late_s_;
      break;
    case StepKind::loop:
      push(node.steps, &node);
      frames_.back().next = node.steps.size();
      break;
    case StepKind::branch:
      push(is_met(node) ? node.steps : node.otherwise, &node);
      break;
  }
  return true;
}

void User::advance() {
  for (unsigned steps = 0; !frames_.empty(); ++steps) {
    if (steps == most_steps_at_once) {
      if (!must_wait()) set(loop().now());
      return;
    }
    Frame& frame = frames_.back();
    const bool stops = test_->test.stop_on_error && failures_ != frames_.front().failures;
    const bool is_loop = frame.node != nullptr && frame.node->step.kind == StepKind::loop;
    const bool at_end = stops || frame.next >= frame.steps->size();
    if (test_->executions != nullptr && frame.passes == 0) return run_framework_test();
    try {
      if (!at_end && !take_step((*frame.steps)[frame.next])) return;
      if (!at_end || (is_loop && !stops && repeats(frame))) continue;
    } catch (const StepError& error) {
      fail(error.what());
      if (!at_end) continue;
    }
    pop();
    if (frames_.empty()) next_test();
  }
  if (stage_ == Stage::leaving || tests_done_ == 0) return leave();
  stage_ = Stage::resting;
  if (group_.scenario().connections == Connections::per_iteration) own_pool_.close_idle();
  group_.iteration_ended(*this);
}

void User::run_framework_test() {
  if (must_wait()) return;
  if (!hosts_) hosts_ = group_.framework_tests().new_hosts();
  in_framework_test_ = true;
  hosts_->run(test_->test, [this](const Execution& execution) {
    loop().post([this, execution] {
      in_framework_test_ = false;
      reached_a_server_ = execution.started;
      if (execution.started) ++client.traffic.answered;
      count_in(*test_->executions, *this, execution.duration_s, late_s_, execution.error);
      if (trace) trace({test_->test.name, 0, execution.duration_s, execution.error});
      if (!execution.error.empty()) ++failures_;
      // The host's start-up is no part of the test's time.
      frames_.back().started = working_time() - execution.duration_s - std::exchange(late_s_, 0);
      frames_.back().passes = 1;
      advance();
    });
  });
}

void User::start_dependents() {
  const PreparedRequest& page = main_.request();
  Strings found = main_.take_found_dependents();
  if (main_.response.status == 0 || group_.is_cut_off()) return;
  for (const PreparedRequest& named : page.dependents) {
    Fetch& fetch = dependents_.emplace_back(*this);
    fetch.start(named, 0);
    std::erase(found, fetch.url());
  }
  found.resize(std::min(found.size(), most_dependents));
  for (const std::string& url : found) dependents_.emplace_back(*this).start(*page.found_dependent, 0, &main_, url);
}

void User::fetched(Fetch& fetch) {
  if (&fetch == &main_) {
    reached_a_server_ |= fetch.response.status != 0;
    if (fetch.request().page != nullptr) start_dependents();
  } else {
    fetch.record(0);
    if (!fetch.error().empty()) ++failures_;
  }
  if (std::ranges::any_of(dependents_, &Fetch::is_busy)) return;
  // A dependent must not be destroyed from inside its own call.
  if (!dependents_.empty()) return set(loop().now());
  end_page();
}

void User::end_page() {
  const PreparedRequest& request = main_.request();
  const Seconds page_time_s = loop().now() - page_started_;
  main_.record(page_time_s);
  if (!main_.error().empty()) ++failures_;
  if (request.page != nullptr && request.request.record) {
    ++request.page->count;
    request.page->latency.record(page_time_s);
    if (failures_ != failures_before_page_) ++request.page->errors;
  }
  advance();
}

void User::expired() {
  if (stage_ == Stage::resting) return group_.rested(*this);
  if (dependents_.empty()) return advance();
  dependents_.clear();
  end_page();
}

void User::wind_down() {
  if (is_busy() || stage_ >= Stage::leaving) return;
  if (stage_ == Stage::resting || group_.is_over_by(due() - loop().now())) leave();
}

void User::cut_off() {
  if (!is_busy()) return leave();
  main_.cut_off();
  for (Fetch& dependent : dependents_) dependent.cut_off();
  if (in_framework_test_) hosts_->abort();
}

void User::leave() {
  if (stage_ == Stage::gone) return;
  cancel();
  frames_.clear();
  to_think_s_ = late_s_ = 0;
  const bool owes_teardown =
      stage_ != Stage::leaving && scope.iteration > 0 && program.teardown && !group_.is_cut_off();
  stage_ = Stage::leaving;
  if (owes_teardown && enter(*program.teardown)) return advance();
  stage_ = Stage::gone;
  own_pool_.close_idle();
  group_.left(*this);
}

}  // namespace muster::load
