#pragma once

#include <memory>
#include <utility>

#include "platform/files.h"
#include "runners/runner.h"

namespace muster {

/// The host of a test program, which goes from one test to the next without waiting for the agent. Two tests in one
/// process could overwrite each other's artifacts unseen, so a program that writes any gets a process for each test.
class SeparateArtifactsHost final : public Host {
 public:
  /// Gives `host` back as it is if the user has chosen the isolation.
  static std::unique_ptr<Host> around(std::unique_ptr<Host> host, const Suite& suite, const Slot& slot) {
    const auto folder = slot.environment.find(variable);
    if (suite.isolation != Isolation::native || slot.repeats_tests || folder == slot.environment.end()) return host;
    return std::make_unique<SeparateArtifactsHost>(std::move(host), folder->second,
                                                   platform::file_holds(suite.target, variable));
  }

  SeparateArtifactsHost(std::unique_ptr<Host> host, fs::path folder, bool writes_artifacts)
      : host_(std::move(host)), folder_(std::move(folder)), writes_artifacts_(writes_artifacts) {}

  HostEnd run(Batch& batch) override {
    if (writes_artifacts_) {
      batch.note("each test gets its own process, to keep its artifacts apart; `--isolate source` shares processes");
    }
    HostEnd end = host_->run(batch);
    // A library or a script may write them for a program that never names the variable.
    std::error_code gone;
    writes_artifacts_ = writes_artifacts_ || (!fs::is_empty(folder_, gone) && !gone);
    return end;
  }

  std::size_t most_tests_in_a_process() const override {
    return writes_artifacts_ ? 1 : host_->most_tests_in_a_process();
  }

 private:
  static constexpr const char* variable = "MUSTER_ARTIFACTS";

  std::unique_ptr<Host> host_;
  fs::path folder_;
  bool writes_artifacts_;
};

}  // namespace muster
