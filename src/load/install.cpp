#include "load/install.h"

#include "load/control/load_run.h"

#include "load/control/worker_process.h"
#include "load/reports/presenter.h"
#include "load/webtest_framework.h"
#include "model/load_testing.h"

namespace muster::load {
namespace {

class Implementation final : public LoadTesting {
 public:
  std::unique_ptr<ScheduledRun> make_run(Submission submission, LabState& lab, Seconds now) const override {
    return std::make_unique<LoadRun>(std::move(submission), lab, now);
  }

  std::unique_ptr<LoadGenerator> start_generator(PrepareLoad order, RunContext& context,
                                                 std::function<void()> done) const override {
    return std::make_unique<WorkerProcess>(order.run, std::move(order.assignment), context, std::move(done));
  }

  std::unique_ptr<RunPresenter> make_presenter() const override { return std::make_unique<Presenter>(); }

  Framework webtest_framework() const override { return muster::webtest_framework(); }
};

}  // namespace

void install() {
  static const Implementation implementation;
  set_load_testing(implementation);
}

}  // namespace muster::load
