#pragma once

#include <functional>
#include <memory>

#include "base/time.h"

namespace muster {

namespace load {
struct Steering;
}

class RunContext;
class RunPresenter;
class ScheduledRun;
struct Framework;
struct LabState;

struct PrepareLoad;
struct Submission;

/// An agent's part in a load run.
class LoadGenerator {
 public:
  virtual ~LoadGenerator() = default;

  /// Passes the controller's word on, and renews the lease.
  virtual void steer(const load::Steering& steering) = 0;
};

/// All that the layers below src/load know of load testing, beside its messages.
class LoadTesting {
 public:
  virtual ~LoadTesting() = default;

  /// The controller's side of a run whose plan has load.
  virtual std::unique_ptr<ScheduledRun> make_run(Submission submission, LabState& lab, Seconds now) const = 0;

  /// `done` is called from another thread, once the load has ended.
  virtual std::unique_ptr<LoadGenerator> start_generator(PrepareLoad order, RunContext& context,
                                                         std::function<void()> done) const = 0;

  virtual std::unique_ptr<RunPresenter> make_presenter() const = 0;

  /// Runs a .webtest as an ordinary test.
  virtual Framework webtest_framework() const = 0;
};

/// Call it before any thread starts.
void set_load_testing(const LoadTesting& implementation);

bool has_load_testing();

/// Throws Error in a program, such as a benchmark's tool, that is built without it.
const LoadTesting& load_testing();

}  // namespace muster
