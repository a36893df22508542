#pragma once

// Shared by the Scheduler's source files.

#include "scheduling/fleet/scheduler.h"
#include "scheduling/load/load_run.h"
#include "scheduling/run/lifecycle.h"

namespace muster {

struct Scheduler::LiveRun {
  LiveRun(Submission& submission, Scheduler& scheduler, Seconds now)
      : id(submission.id),
        user(submission.user),
        run(submission, scheduler.fleet_, scheduler.pools_, scheduler.private_lab_, now),
        lifecycle(id, run, scheduler.fleet_, scheduler.effects_.orders) {
    for (const Checkpoint& checkpoint : submission.checkpoints) lifecycle.replay(checkpoint);
  }

  RunId id;
  std::string user;
  Run run;
  Lifecycle lifecycle;
  Share share;
  std::size_t leases = 0;

  /// Nothing may be built on a checkpoint that a crash could still undo, so the run waits for this commit.
  std::uint64_t needs_commit = 0;
};

}  // namespace muster
