#include "load/engine/user/user.h"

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
// Nothing will change the condition of a loop that has gone round so often with no request that worked.
constexpr std::uint32_t most_fruitless_passes = 100;
constexpr Seconds look_for_token_every_s = 0.005;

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
    : UserSession(group.client(), group.program(), group.recorder(), group.tracer()),
      Timer(client.loop),
      group_(group),
      own_pool_(client, connection_limit(group.scenario(), number), source) {
  const Scenario& scenario = group.scenario();
  scope.user = number + 1;
  pool = group.shared_pool() != nullptr ? group.shared_pool() : &own_pool_;

  browser = draw(scenario.browsers, number, golden_ratio);
  if (!scenario.networks.empty()) network = &scenario.networks[draw(scenario.networks, number, silver_ratio)];
  if (network != nullptr && network->down_kbps + network->up_kbps + network->round_trip_s == 0) network = nullptr;
}

void User::start_iteration(Seconds planned) {
  cancel();
  if (group_.scenario().rate > 0) planned_start = planned;
  broken_ = false;
  late_s_ = planned_start ? std::max(loop().now() - planned, 0.0) : 0;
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
  challengers.clear();
  broken_ = false;
  own_pool_.forget_tls_sessions();
  std::ranges::fill(scope.variables, std::nullopt);
  own_pool_.close_idle();
}

bool User::take_rows(const std::vector<std::uint32_t>& tables) {
  for (const std::uint32_t table : tables) {
    const std::optional<std::uint32_t> row = program.names.tables()[table]->take();
    if (!row) return false;
    scope.rows[table] = *row;
  }
  return true;
}

bool User::enter(const PreparedTest& test) {
  test_ = &test;
  if (!take_rows(test.tables)) {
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
  // A single pass is there to try every test.
  if (std::exchange(broken_, false) && !trace) {
    ++tests_done_;
    return;
  }
  while (const PreparedTest* test = group_.choose_test(*this, tests_done_)) {
    const bool entered = enter(*test);
    if (entered || group_.scenario().mix == Mix::sequence) ++tests_done_;
    if (entered) return;
  }
}

void User::push(const std::vector<Node>& steps, const Node* node) {
  const bool is_timed = node == nullptr || node->series != nullptr;
  const Seconds now = is_timed ? loop().now() : 0;
  frames_.push_back({.steps = &steps,
                     .node = node,
                     .started = now - thought_s_,
                     .began_at = attributed_time(now),
                     .failures = failures_,
                     .timeouts = timeouts_,
                     .successes = successes_});
}

void User::pop() {
  const Frame frame = frames_.back();
  frames_.pop_back();
  if (frame.node != nullptr && frame.node->step.kind == StepKind::stream) stream_->close();
  if (group_.is_over_by(0) && stage_ < Stage::leaving && is_undecided(frame)) overtime_ended_at_ = loop().now();
  Series* series = frame.node == nullptr ? test_->series : frame.node->series;
  if (series == nullptr) return;
  recorder.count(*series, {frame.began_at, working_time() - frame.started, 0, failures_ != frame.failures,
                           timeouts_ != frame.timeouts});
  if (frame.node == nullptr && !first_failure_.empty()) series->blame(first_failure_);
}

const std::string* User::name_of_pass(const Frame& frame) const {
  if (frame.node == nullptr) return &test_->test.name;
  return frame.node->series != nullptr ? &frame.node->step.name : nullptr;
}

bool User::is_undecided(const Frame& frame) const {
  const std::string* name = name_of_pass(frame);
  const bool has_begun = successes_ != frame.successes || is_busy();
  return name != nullptr && has_begun &&
         group_.is_undecided(*name, working_time() - frame.started, failures_ != frame.failures);
}

bool User::is_in_overtime(Seconds wait_s) const {
  return stage_ < Stage::leaving && !is_cut_off_ && group_.allows_overtime(wait_s) &&
         std::ranges::any_of(frames_, [&](const Frame& frame) { return is_undecided(frame); });
}

/// The slowest passes are the likeliest to be cut short, so one counts if it is already known to have gone wrong.
void User::drop_frames() {
  while (!frames_.empty()) {
    const Frame& frame = frames_.back();
    const std::string* name = name_of_pass(frame);
    if (is_undecided(frame)) group_.left_undecided(*name);
    if (name != nullptr &&
        (failures_ != frame.failures || group_.is_over_a_limit(*name, working_time() - frame.started))) {
      pop();
      continue;
    }
    if (name != nullptr && frame.node != nullptr && successes_ != frame.successes) group_.left_unfinished(*name);
    frames_.pop_back();
  }
}

void User::fail(const std::string& cause) {
  ++failures_;
  if (first_failure_.empty()) first_failure_ = cause;
  broken_ = true;
  report_failure({.name = test_->test.name, .error = cause}, test_->series, {}, nullptr);
}

void User::note_result(const std::string& error, bool timed_out) {
  ++(error.empty() ? successes_ : failures_);
  if (timed_out) ++timeouts_;
}

void User::note_result(const Fetch& fetch) {
  if (!fetch.was_built()) return fail(fetch.request().name + ": " + fetch.error());
  note_result(fetch.error(), fetch.timed_out());
}

bool User::is_met(const Node& node) { return !node.condition || main_.inspect().passes(*node.condition); }

bool User::repeats(Frame& loop) {
  const Step& step = loop.node->step;
  if (step.most_passes && loop.passes >= *step.most_passes) return false;
  if (loop.node->slot) {
    scope.variables[*loop.node->slot] = fmt::format("{:.15g}", step.count_from + step.count_by * loop.passes);
  }
  if (!is_met(*loop.node)) return false;
  if (loop.passes > 0 && !take_rows(loop.node->tables)) {
    group_.fell_short(*test_);
    return false;
  }
  loop.fruitless_passes = std::exchange(loop.successes, successes_) == successes_ ? loop.fruitless_passes + 1 : 0;
  if (!step.most_passes && !loop.node->slot && loop.fruitless_passes > most_fruitless_passes) {
    throw StepError(fmt::format("the loop at {} went round {} times with no request that worked", step.place,
                                most_fruitless_passes));
  }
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
  if (stage_ == Stage::leaving ? is_cut_off_ : group_.is_over_by(to_think_s_) && !is_in_overtime(to_think_s_)) {
    leave();
    return true;
  }
  if (to_think_s_ == 0) return false;
  thought_s_ += to_think_s_;
  set(loop().now() + std::exchange(to_think_s_, 0));
  return true;
}

/// False when it has to wait for one.
bool User::has_token(const PreparedToken& prepared) {
  token_ = &group_.token_for(prepared.identity.fill(scope));
  const Seconds now = loop().now();
  if (now >= token_->renew_at && !token_->is_being_fetched) {
    token_->is_being_fetched = true;
    token_->asked_at = now;
    renewing_ = &prepared;
    scope.variables[prepared.lifetime_slot].reset();
    main_.start(*prepared.request, 0);
    return false;
  }
  if (now < token_->expires_at) {
    scope.variables[prepared.token_slot] = token_->value;
    return true;
  }
  if (!token_->is_being_fetched) throw StepError("there is no OAuth token: " + token_->error);
  set(now + look_for_token_every_s);
  return false;
}

void User::take_token() {
  const PreparedToken& prepared = *std::exchange(renewing_, nullptr);
  main_.record(0);
  token_->is_being_fetched = false;
  token_->error = main_.error();
  if (main_.error().empty()) {
    token_->received(*scope.variables[prepared.token_slot],
                     parse_number(scope.variables[prepared.lifetime_slot].value_or("")), loop().now());
  } else {
    token_->renew_at = loop().now() + 1;
  }
  advance();
}

void User::start_request(const Node& node) {
  fetching_ = &node;
  if (node.request->page != nullptr || !node.request->page_checks.empty()) page_started_ = loop().now() - late_s_;
  failures_before_page_ = failures_;
  timeouts_before_page_ = timeouts_;
  if (node.step.kind == StepKind::request) return main_.start(*node.request, std::exchange(late_s_, 0));
  if (!stream_) stream_ = std::make_unique<MessageStream>(*this, own_pool_.source());
  main_.open_stream(*node.request, std::exchange(late_s_, 0), *stream_);
}

void User::held_back(Seconds time_s) {
  thought_s_ += time_s;
  page_started_ += time_s;
}

void User::message_ended() {
  note_result(stream_->error(), stream_->timed_out());
  // Its further steps could only fail too.
  while (stream_->has_ended() && frames_.size() > 1) {
    const bool is_stream = frames_.back().node->step.kind == StepKind::stream;
    pop();
    if (is_stream) break;
  }
  advance();
}

/// False when it has to wait.
bool User::take_step(const Node& node) {
  const Step& step = node.step;
  if (node.request && (must_wait() || (node.request->token && !has_token(*node.request->token)))) return false;
  ++frames_.back().next;
  switch (step.kind) {
    case StepKind::request:
    case StepKind::stream:
      start_request(node);
      return false;
    case StepKind::message:
      stream_->start(node);
      return false;
    case StepKind::think:
      to_think_s_ += group_.vary_thought(step.think_up_to_s > step.think_s
                                             ? step.think_s + random_fraction() * (step.think_up_to_s - step.think_s)
                                             : step.think_s);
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
    const bool stops = broken_ || (test_->test.stop_on_error && failures_ != frames_.front().failures);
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
      if (execution.started) ++client.tallies.traffic.answered;
      recorder.count_request(
          *test_->executions,
          {frames_.back().began_at, execution.duration_s, late_s_, !execution.error.empty(), execution.timed_out},
          execution.error);
      if (trace) trace({test_->test.name, 0, execution.duration_s, execution.error});
      note_result(execution.error, execution.timed_out);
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
  if (main_.response.status == 0 || is_cut_off_) return;
  for (const PreparedRequest& named : page.dependents) {
    Fetch& fetch = dependents_.emplace_back(*this);
    fetch.start(named, 0, &main_);
    std::erase(found, fetch.url());
  }
  found.resize(std::min(found.size(), most_dependents));
  for (const std::string& url : found) dependents_.emplace_back(*this).start(*page.found_dependent, 0, &main_, url);
}

void User::fetched(Fetch& fetch) {
  if (renewing_ != nullptr) return take_token();
  if (&fetch == &main_) {
    reached_a_server_ |= fetch.response.status != 0;
    if (fetch.request().page != nullptr) start_dependents();
  } else {
    fetch.record(0);
    note_result(fetch);
  }
  if (std::ranges::any_of(dependents_, &Fetch::is_busy)) return;
  // A dependent must not be destroyed from inside its own call.
  if (!dependents_.empty()) return set(loop().now());
  end_page();
}

void User::end_page() {
  const PreparedRequest& request = main_.request();
  const Seconds page_time_s =
      request.page != nullptr || !request.page_checks.empty() ? loop().now() - page_started_ : 0;
  main_.record(page_time_s);
  note_result(main_);
  if (request.page != nullptr && request.request.record && main_.was_built()) {
    recorder.count(*request.page, {attributed_time(page_started_), page_time_s, 0, failures_ != failures_before_page_,
                                   timeouts_ != timeouts_before_page_});
  }
  if (request.token && main_.response.status == 401) token_->renew_soon(loop().now());
  if (fetching_->step.kind == StepKind::stream && stream_->was_opened()) push(fetching_->steps, fetching_);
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
  const Seconds wait_s = due() - loop().now();
  if (stage_ == Stage::resting || (group_.is_over_by(wait_s) && !is_in_overtime(wait_s))) leave();
}

void User::cut_off() {
  if (std::exchange(is_cut_off_, true)) return;
  if (!is_busy()) return leave();
  main_.cut_off();
  if (stream_) stream_->cut_off();
  for (Fetch& dependent : dependents_) dependent.cut_off();
  if (in_framework_test_) hosts_->abort();
}

void User::leave() {
  if (stage_ == Stage::gone) return;
  cancel();
  drop_frames();
  if (stream_) stream_->close();
  broken_ = false;
  to_think_s_ = late_s_ = 0;
  const bool owes_teardown = stage_ != Stage::leaving && scope.iteration > 0 && program.teardown && !is_cut_off_;
  stage_ = Stage::leaving;
  if (owes_teardown && enter(*program.teardown)) return advance();
  stage_ = Stage::gone;
  own_pool_.close_idle();
  group_.left(*this);
}

}  // namespace muster::load
