#pragma once

#include <functional>
#include <mutex>
#include <optional>
#include <thread>

#include "agent/execution/run_context.h"
#include "protocol/load_job.h"

namespace muster {

/// An agent's part in a load run. The load comes from a process of its own, so that however hard that works, or
/// however it ends, the agent still answers its controller.
class LoadWorker {
 public:
  /// `done` is called from another thread, once the process has gone.
  LoadWorker(RunId run, load::Assignment assignment, RunContext& context, std::function<void()> done);

  /// Passes the controller's word on, and renews the lease.
  void steer(const load::Steering& steering);

 private:
  void work(load::Assignment assignment);
  load::WorkerJob make_job(load::Assignment assignment, const fs::path& folder);
  void follow(platform::Process& worker, const fs::path& folder);
  void write_control(const fs::path& folder);

  RunId run_;
  RunContext& context_;
  std::mutex mutex_;
  std::optional<load::WorkerControl> unwritten_;
  std::optional<platform::Flag> steered_{std::in_place};
  std::jthread thread_;
};

}  // namespace muster
