#pragma once

// Any framework's tests, as the work of virtual users.

#include <atomic>
#include <condition_variable>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "load/script/resources.h"
#include "runners/runner.h"

namespace muster::load {

struct Execution {
  bool started = false;
  Seconds duration_s = 0;  ///< Of the test alone, without its host's start-up.
  std::string error;
  bool timed_out = false;
};

class UserHosts;

/// The runners of a worker, and the tests in them that the plan names.
class FrameworkTests {
 public:
  /// Discovers the tests. Throws Error if one is not found.
  explicit FrameworkTests(const Resources& resources);
  FrameworkTests(const FrameworkTests&) = delete;
  FrameworkTests& operator=(const FrameworkTests&) = delete;

  /// From any thread.
  std::unique_ptr<UserHosts> new_hosts();

  /// Once every host slot has gone. Returns what failed in closing hosts and runners.
  Strings close();

 private:
  friend class UserHosts;

  struct Found {
    std::uint32_t suite = 0;
    TestCase test;
  };

  struct OpenSuite {
    std::unique_ptr<Runner> runner;
    std::vector<TestCase> tests;
  };

  const OpenSuite& open(std::uint32_t suite);
  Found find(const Test& test);
  Slot slot_for(std::uint32_t suite, unsigned user) const;
  void closing_failed(const Strings& failures);

  const Resources& resources_;
  std::map<std::uint32_t, OpenSuite> suites_;
  std::map<const Test*, Found> found_;
  unsigned users_ = 0;
  std::atomic<unsigned> users_with_hosts_ = 0;
  std::mutex failures_mutex_;
  Strings failures_;
};

/// One user's test hosts, with the thread that waits on them.
class UserHosts {
 public:
  UserHosts(FrameworkTests& tests, unsigned index);
  UserHosts(const UserHosts&) = delete;
  UserHosts& operator=(const UserHosts&) = delete;
  ~UserHosts();

  /// `done` is called on the host slot's thread.
  void run(const Test& test, std::function<void(const Execution&)> done);
  void abort() { aborted_.raise(); }

 private:
  void serve(const std::stop_token& stop);
  Execution execute(const Test& test);

  FrameworkTests& tests_;
  unsigned index_;
  std::map<std::uint32_t, std::unique_ptr<Host>> hosts_;
  platform::Flag aborted_;
  std::mutex mutex_;
  std::condition_variable_any asked_;
  const Test* next_ = nullptr;
  std::function<void(const Execution&)> done_;
  std::atomic<bool> busy_ = false;
  std::jthread thread_;
};

}  // namespace muster::load
