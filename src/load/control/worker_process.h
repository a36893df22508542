#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/execution/run_context.h"
#include "model/load_testing.h"
#include "protocol/load_job.h"

namespace muster::load {

/// An agent's part in a load run. The load comes from a process of its own, so that however hard that works, or
/// however it ends, the agent still answers its controller.
class WorkerProcess final : public LoadGenerator {
 public:
  /// `done` is called from another thread, once the process has gone.
  WorkerProcess(RunId run, Assignment assignment, RunContext& context, std::function<void()> done);

  void steer(const Steering& steering) override;

 private:
  void work(Assignment assignment);
  WorkerJob make_job(Assignment assignment, const fs::path& folder);
  void follow(platform::Process& worker, const fs::path& folder);
  void write_control(const fs::path& folder);

  RunId run_;
  RunContext& context_;
  std::mutex mutex_;
  std::optional<WorkerControl> unwritten_;
  std::optional<platform::Flag> steered_{std::in_place};
  std::jthread thread_;
};

}  // namespace muster::load
