#pragma once

#include <mutex>
#include <vector>

#include "runners/runner.h"

namespace muster {

/// When a process dies while several tests are running, the agent runs each of them alone to find the culprit. They may
/// all pass then, as after a data race, and this keeps the death from being forgotten. Any thread may use it.
class SharedDeaths {
 public:
  /// For a process that ended by itself before its time, with the names of the tests that were running.
  void add(Strings running, const HostEnd& end);

  /// Fails the job for each death that no test has repeated alone.
  void report(Job& job);

 private:
  struct Death {
    Strings suspects;
    HostEnd end;
  };

  std::mutex mutex_;
  std::vector<Death> unexplained_;
};

}  // namespace muster
