#pragma once

#include <list>
#include <memory>
#include <optional>
#include <vector>

#include "load/engine/framework_tests.h"
#include "load/engine/user/fetch.h"
#include "load/engine/user/stream.h"
#include "load/engine/user/token.h"

namespace muster::load {

class UserGroup;

/// One virtual user. It walks through the steps of a test; its UserGroup says when, and which.
class User final : public UserSession, private Timer {
 public:
  User(UserGroup& group, std::uint32_t number, platform::SocketSource source);

  /// From 0, among all of the scenario's users.
  std::uint32_t number() const { return scope.user - 1; }

  void start_iteration(Seconds planned);

  /// Has it come back to its group at that time.
  void rest_until(Seconds time) { set(time); }

  /// Stops thinking or resting, unless there is still time to go on afterwards.
  void wind_down();
  void cut_off();

  /// Whether it may go on past the cool-down, `wait_s` from now, to finish a pass that a threshold judges.
  bool is_in_overtime(Seconds wait_s = 0) const;
  Seconds overtime_ended_at() const { return overtime_ended_at_; }

  /// Runs the tear-down, and then does no more.
  void leave();

  /// What it still has to think when its iteration ends, and then no longer.
  Seconds take_thought();

  // Its group's notes:
  std::uint32_t own_test = 0;
  Seconds next_start = never;
  bool active = false;

 private:
  enum class Stage : std::uint8_t { resting, parting, setting_up, working, leaving, gone };

  /// A list of steps that it is inside of.
  struct Frame {
    const std::vector<Node>* steps;
    const Node* node;  ///< Null for the test itself.
    Seconds started;
    std::uint32_t next = 0;
    std::uint32_t passes = 0;
    Seconds began_at = 0;
    std::uint32_t failures = 0;  ///< The user's, at the start.
    std::uint32_t timeouts = 0;
    std::uint32_t successes = 0;  ///< The user's, at the start of a loop's pass.
    std::uint32_t fruitless_passes = 0;
  };

  void expired() override;
  void fetched(Fetch& fetch) override;
  void message_ended() override;
  void held_back(Seconds time_s) override;

  void become_new();
  bool enter(const PreparedTest& test);
  bool take_rows(const std::vector<std::uint32_t>& tables);
  void next_test();
  void advance();
  bool take_step(const Node& node);
  bool must_wait();
  bool repeats(Frame& loop);
  bool is_met(const Node& node);
  void push(const std::vector<Node>& steps, const Node* node);
  void pop();
  /// Null for a frame that is neither a transaction nor the test.
  const std::string* name_of_pass(const Frame& frame) const;
  bool is_undecided(const Frame& frame) const;
  void drop_frames();
  /// For a step that cannot be carried out, which ends the iteration.
  void fail(const std::string& cause);
  void note_result(const std::string& error, bool timed_out);
  void note_result(const Fetch& fetch);
  bool has_token(const PreparedToken& prepared);
  void take_token();
  void start_request(const Node& node);
  void run_framework_test();
  void start_dependents();
  void end_page();
  bool is_busy() const {
    return main_.is_busy() || !dependents_.empty() || in_framework_test_ || (stream_ && stream_->is_busy());
  }

  /// The run's time less this user's thinking, by which transactions and tests are timed.
  Seconds working_time() const { return loop().now() - thought_s_; }

  UserGroup& group_;
  Pool own_pool_;
  Fetch main_{*this};
  std::list<Fetch> dependents_;
  std::unique_ptr<MessageStream> stream_;
  const Node* fetching_ = nullptr;           ///< The step that `main_` is for.
  const PreparedToken* renewing_ = nullptr;  ///< Or the token.
  AccessToken* token_ = nullptr;
  std::unique_ptr<UserHosts> hosts_;
  const PreparedTest* test_ = nullptr;
  std::vector<Frame> frames_;
  std::string first_failure_;
  Seconds page_started_ = 0;
  Seconds late_s_ = 0;
  Seconds to_think_s_ = 0;
  Seconds thought_s_ = 0;
  Seconds overtime_ended_at_ = -never;
  std::uint32_t failures_ = 0;
  std::uint32_t timeouts_ = 0;
  std::uint32_t successes_ = 0;
  std::uint32_t failures_before_page_ = 0;
  std::uint32_t timeouts_before_page_ = 0;
  std::uint32_t tests_done_ = 0;
  Stage stage_ = Stage::resting;
  bool in_framework_test_ = false;
  bool reached_a_server_ = false;
  bool broken_ = false;
  bool is_cut_off_ = false;
};

}  // namespace muster::load
