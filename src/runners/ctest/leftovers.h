#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "runners/launcher.h"

namespace muster::ctest {

struct TestProcess {
  TestProcess(Launcher& launcher, const platform::Command& command) : process(launcher.start(command)) {}

  platform::Process process;
};

/// What tests have left running for those that come after them, such as a fixture's server. Any thread may use it.
class Leftovers {
 public:
  void keep(std::unique_ptr<TestProcess> test) {
    const std::scoped_lock lock(mutex_);
    tests_.push_back(std::move(test));
  }

  void kill() {
    const std::scoped_lock lock(mutex_);
    tests_.clear();
  }

 private:
  std::mutex mutex_;
  std::vector<std::unique_ptr<TestProcess>> tests_;
};

}  // namespace muster::ctest
