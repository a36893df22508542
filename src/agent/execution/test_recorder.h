#pragma once

#include <optional>

#include "agent/execution/artifacts.h"
#include "collectors/collection.h"

namespace muster {

/// Runs the collectors of each test in one host, and attaches their files. A recording begins when a test is handed to
/// the host or the one before it ends, and belongs to the next test that ends.
class TestRecorder {
 public:
  TestRecorder(collectors::Collection& collection, collectors::HostContext host_context)
      : collection_(collection), host_context_(std::move(host_context)) {}

  bool needs_tests_singly() const { return collection_.needs_tests_singly(); }

  void begin();
  void before_kill();
  void end(std::optional<TestId> test, const collectors::Ending& ending, ArtifactTray& tray);

 private:
  collectors::Collection& collection_;
  collectors::HostContext host_context_;
  std::optional<collectors::Collection::Take> take_;
};

}  // namespace muster
