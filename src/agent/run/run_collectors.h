#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "agent/execution/test_recorder.h"
#include "agent/run/run_files.h"

namespace muster {

/// A run's collectors on this agent: those around its tests, and those of the roles that it has. One thread uses it at
/// a time.
class RunCollectors {
 public:
  RunCollectors(const AgentRun& run, RunFiles& files, const RunReporter& reporter)
      : run_(run), files_(files), reporter_(reporter) {}

  void begin_for_tests(const StringMap& values);
  void end_for_tests();

  void begin_for_role(const CollectingRole& role, const StringMap& values);
  void end_for_roles();

  /// Adds the collectors' variables. Null if nothing is collected for each test.
  std::unique_ptr<TestRecorder> prepare_host(const fs::path& directory, const fs::path& scratch, StringMap& environment,
                                             platform::NativeHandle view);

  /// Any thread may call it.
  void test_failed() { any_test_failed_ = true; }

 private:
  /// Collectors that are at work, with their recording of the whole run.
  struct Watch {
    template <class... Arguments>
    explicit Watch(std::string name, Arguments&&... for_collection)
        : label(std::move(name)), collection(std::forward<Arguments>(for_collection)...) {}

    std::string label;
    collectors::Collection collection;
    Seconds started_at = unix_now();
    collectors::Collection::Take take = collection.begin_run();
  };

  std::unique_ptr<Watch> begin(const std::vector<CollectorSettings>& settings, MachineUse use, std::string label,
                               collectors::RunInfo run_info);
  void end(Watch& watch);

  const AgentRun& run_;
  RunFiles& files_;
  const RunReporter& reporter_;
  std::atomic<bool> any_test_failed_ = false;
  unsigned watches_begun_ = 0;
  std::unique_ptr<Watch> for_tests_;
  std::vector<std::unique_ptr<Watch>> for_roles_;
};

}  // namespace muster
