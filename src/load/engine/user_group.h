#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "load/engine/user/user.h"
#include "load/model/schedule.h"
#include "load/model/shares.h"

namespace muster::load {

/// What the groups of one event loop share.
struct LoopContext {
  Client& client;
  Tallies& tallies;
  Resources& resources;
  FrameworkTests& framework_tests;
  const Tracer& tracer;
  std::map<std::string, AccessToken>& tokens;
  std::function<void(const std::string&)> shortfall;
  std::function<void(const std::string&)> note;
  std::function<void()> group_finished;
};

struct UserPlacement {
  std::uint32_t number = 0;  ///< From 0, among all of the scenario's users.
  std::uint32_t test = 0;    ///< Under Mix::users.
  platform::SocketSource source;
};

/// The users that one event loop has of one scenario, and the pattern that they follow.
/// Iteration N of the whole scenario, counted for a rate or a limit, falls to the group that has user N, wrapping
/// round.
class UserGroup {
 public:
  /// A `pool_size` of 0 gives each user its own connections.
  UserGroup(const LoopContext& context, const Scenario& scenario, const std::vector<UserPlacement>& members,
            std::uint32_t pool_size);

  void start();

  /// For a scenario with a goal: only users numbered below `users` work.
  void aim_for(std::uint32_t users);

  void begin_trial(std::uint32_t number, double rate);

  /// Ends the scenario before its time.
  void stop_early();

  bool is_finished() const { return gone_ == users_.size(); }

  /// Adds what has happened to the group itself since the last sample.
  void add_to(Sample& sample);

  // For its users:
  Client& client() const { return context_.client; }
  const Tracer& tracer() const { return context_.tracer; }
  FrameworkTests& framework_tests() const { return context_.framework_tests; }
  const Scenario& scenario() const { return scenario_; }
  const Program& program() const { return program_; }
  const Recorder& recorder() const { return recorder_; }
  AccessToken& token_for(const std::string& identity) const { return context_.tokens[identity]; }
  Pool* shared_pool() { return pool_ ? &*pool_ : nullptr; }
  Seconds vary_thought(Seconds think_s) const;

  /// Null when the iteration, which has had `tests_done` tests, has no more.
  const PreparedTest* choose_test(const User& user, std::uint32_t tests_done);
  void ran_out_of_rows(const PreparedTest& test);
  void fell_short(const PreparedTest& test) const;

  /// Whether a threshold limits the time of the test or transaction `name` to no more than `time_s`.
  bool is_over_a_limit(const std::string& name, Seconds time_s) const;

  /// Whether the rest of a pass of `name` that has taken `time_s` so far can matter to the verdict.
  bool is_undecided(const std::string& name, Seconds time_s, bool has_failed) const;
  void left_undecided(const std::string& name) const;
  void left_unfinished(const std::string& transaction) const;
  void iteration_ended(User& user);
  void rested(User& user);
  void left(User& user);

  /// Whether the cool-down will have ended `wait_s` from now.
  bool is_over_by(Seconds wait_s) const { return winding_down_ && now() + wait_s >= over_at_; }

  /// Whether a pass that is undecided may go on `wait_s` from now, although the cool-down is over.
  bool allows_overtime(Seconds wait_s) const;

 private:
  Seconds now() const { return context_.client.loop.now(); }
  std::uint64_t number_of_iteration(std::uint64_t own) const;
  bool has_rows() const;
  bool has_iterations_left() const;
  Seconds next_arrival() const;
  Seconds pace_gap() const;
  void set_active(User& user, bool active);
  void serve_arrivals();
  void stop_idle_users();
  std::uint64_t own_arrivals_before(Seconds time) const;
  void count_due(Seconds until);
  bool waits_for_stage(User& user);
  void reach_end();
  void count_missed();
  void wind_down();
  void cut_off();

  const LoopContext& context_;
  const Scenario& scenario_;
  Program program_;
  Recorder recorder_;
  std::optional<Pool> pool_;
  std::deque<User> users_;
  std::vector<User*> free_;
  WeightedRoundRobin mix_;
  std::vector<bool> out_of_rows_;
  Alarm arrival_;
  Alarm end_;
  Alarm grace_;
  Seconds end_s_;
  Arrivals arrivals_;
  std::optional<Seconds> ended_at_;  ///< If that was not the planned time.
  std::uint64_t due_ = 0;
  std::uint32_t trial_ = 0;
  std::uint32_t trials_ended_ = 0;
  Seconds over_at_ = never;
  std::uint64_t started_ = 0;
  std::size_t gone_ = 0;
  std::uint32_t allowed_;
  std::uint32_t active_ = 0;
  std::uint32_t most_active_ = 0;
  bool winding_down_ = false;
  bool allows_overtime_ = true;
  bool idle_stopped_ = false;
  bool said_finished_ = false;
};

}  // namespace muster::load
