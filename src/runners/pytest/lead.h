#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <unordered_set>

#include "runners/pytest/collection.h"
#include "runners/pytest/python_process.h"
#include "runners/runner.h"

namespace muster::pytest {

/// A process that is ready to run tests, or the reason why there is none.
struct Started {
  std::shared_ptr<PythonProcess> process;
  std::shared_ptr<const Collection> collection;
  HostEnd failure;
  bool shares_drawn_parameters = false;  ///< It is a fork, and must ask `Lead::is_first_run` before each test.
};

/// The process that collects a suite once for this agent and makes its workers. Several slots call it at once.
class Lead {
 public:
  explicit Lead(SuiteContext context) : context_(std::move(context)) {}

  Discovery discover(const Slot& slot, Job& job);
  Started start_worker(const Slot& slot, Job& job);

  /// A test's drawn parameters are unique only the first time that it runs. After any other, workers start afresh.
  bool is_first_run(const std::string& test);

  /// Ends a worker's session in good order.
  void end_worker(Started worker, Job& job);

  /// Lets the end of the session, such as a report plugin, know of a test that its worker did not survive.
  void add_loss(std::string test, std::string how);

  void close(Job& job);

  /// Has pytest-cov report on, and judge, what all agents have measured.
  void combine(const std::vector<fs::path>& coverage, const Slot& slot, Job& job);

 private:
  /// What collection left behind, as far as it bears on forking.
  struct Traces {
    std::string hazard;
    bool holds_resource = false;
    bool has_drawn = false;
    bool is_only_drawn = false;   ///< The hazard is a value that was drawn at import.
    bool suits_one_fork = false;  ///< The lead has no use for such a value, so one fork may have it.
    bool are_parameters = false;  ///< Each such value is a parameter of a single test.
    std::string unique;           ///< A draw that no two workers may share, even if the ids hold draws.
    StringMap readers;            ///< For each variable that was read, the file that read it.
  };

  using Turn = std::unique_lock<std::timed_mutex>;

  Turn take_turn(Job& job);
  bool is_plain_pytest(const Slot& slot) const;
  Started collect(const std::string& role, std::shared_ptr<PythonProcess> process, const Slot& slot, Job& job,
                  Traces& traces);
  Started fork_worker(std::shared_ptr<PythonProcess> worker, const Slot& slot, Turn& turn, Job& job);
  bool start(const Slot& slot, Job& job);
  bool ask(const Strings& order, Job& job);
  Started work_itself(const Slot& slot, Job& job);
  std::string why_not_fork(const Slot& slot) const;
  Strings changes_for(const Slot& slot) const;
  void finish(bool is_last, Job& job);
  std::string workspace() const;

  const SuiteContext context_;
  std::atomic<bool> has_started_ = false;
  std::atomic<bool> names_hold_draws_ = false;  ///< Only forks have the tests that were listed.
  std::atomic<bool> has_repeated_a_test_ = false;

  std::mutex has_run_mutex_;
  std::unordered_set<std::string> has_run_;

  std::timed_mutex mutex_;  ///< Guards the rest.
  Started lead_;
  StringMap environment_;  ///< Of the slot that started it.
  Traces traces_;
  bool has_worked_ = false;  ///< The lead has run tests itself, and so cannot be forked.
  bool is_working_ = false;
  bool has_forked_ = false;

  Strings journals_;  ///< The folders of all that have run tests.
  std::vector<std::pair<std::string, std::string>> losses_;
  std::vector<std::shared_ptr<PythonProcess>> with_leftovers_;
};

}  // namespace muster::pytest
