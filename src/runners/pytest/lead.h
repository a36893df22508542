#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include "runners/pytest/collection.h"
#include "runners/pytest/python_process.h"
#include "runners/runner.h"

namespace muster::pytest {

/// A process that is ready to run tests, or the reason why there is none.
struct Started {
  std::unique_ptr<PythonProcess> process;
  std::shared_ptr<const Collection> collection;
  HostEnd failure;
};

/// The process that collects a suite once for this agent and makes its workers. Several slots call it at once.
class Lead {
 public:
  explicit Lead(SuiteContext context) : context_(std::move(context)) {}

  Discovery discover(const Slot& slot, Job& job);
  Started start_worker(const Slot& slot, Job& job);

  /// Lets the end of the session, such as a coverage report, know what the workers saw.
  void count(Outcome outcome);

  void close(Job& job);

 private:
  /// What collection left behind, as far as it bears on forking.
  struct Traces {
    std::string hazard;
    bool holds_resource = false;
    StringMap readers;  ///< For each variable that was read, the file that read it.
  };

  using Turn = std::unique_lock<std::timed_mutex>;

  Turn take_turn(Job& job);
  Started collect(const std::string& role, std::unique_ptr<PythonProcess> process, const Slot& slot, Job& job,
                  Traces& traces) const;
  bool start(const Slot& slot, Job& job);
  bool ask(const Strings& order, Job& job);
  Started work_alone(const Slot& slot, Job& job);
  std::string why_not_fork(const Slot& slot) const;
  Strings changes_for(const Slot& slot) const;
  void finish(Job& job);

  const SuiteContext context_;
  std::atomic<unsigned> ran_ = 0;
  std::atomic<unsigned> failed_ = 0;

  std::timed_mutex mutex_;  ///< Guards the rest.
  Started lead_;
  StringMap environment_;  ///< Of the slot that started it.
  Traces traces_;
};

}  // namespace muster::pytest
