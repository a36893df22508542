#include "agent/execution/test_recorder.h"

namespace muster {

void TestRecorder::begin() {
  if (!take_) take_ = collection_.begin_test(host_context_);
}

void TestRecorder::before_kill() {
  if (take_) take_->before_kill();
}

void TestRecorder::end(std::optional<TestId> test, const collectors::Ending& ending, ArtifactTray& tray) {
  if (!take_) return;
  for (const collectors::CollectedFile& file : take_->end(ending)) tray.attach(test, file.path, file.name);
  take_.reset();
}

}  // namespace muster
