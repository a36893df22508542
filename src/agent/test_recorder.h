#pragma once

#include <optional>

#include "agent/artifacts.h"
#include "collectors/collection.h"

namespace muster {

/// Runs the collectors of each test in one host, and attaches their files. A recording begins when a test is handed to
/// the host or the one before it ends, and belongs to the next test that ends.
class TestRecorder {
 public:
  TestRecorder(collectors::Collection& collection, collectors::Scene scene)
      : collection_(collection), scene_(std::move(scene)) {}

  bool needs_tests_singly() const { return collection_.needs_tests_singly(); }

  void begin();
  void before_kill();
  void end(std::optional<TestId> test, const collectors::Ending& ending, ArtifactTray& tray);

 private:
  collectors::Collection& collection_;
  collectors::Scene scene_;
  std::optional<collectors::Collection::Take> take_;
};

}  // namespace muster
