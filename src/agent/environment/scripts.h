#pragma once

#include <optional>
#include <string>

#include "agent/agent_context.h"
#include "agent/stop_signal.h"
#include "model/plan/script_order.h"
#include "model/run/events.h"
#include "platform/helpers.h"

namespace muster {

/// A set-up and its clean-up. Whatever the set-up leaves running lives until the clean-up has ended.
class ScriptPair {
 public:
  /// `scratch` is a folder of its own, and "artifacts" in it the scripts' MUSTER_ARTIFACTS.
  ScriptPair(ScriptOrder order, const AgentContext& agent_context, fs::path scratch);

  /// Leaves word on disk, so that the next start cleans up if this process never does.
  void record_pending_clean_up();

  /// These return what went wrong.
  std::optional<Problem> set_up(const StopSignal& stop);
  std::optional<Problem> clean_up();

  /// Stands in for `set_up`, with the values of an earlier one.
  void take_values(StringMap values);

  const ScriptOrder& order() const { return order_; }
  bool left_processes() const { return left_processes_; }

  /// What the set-up wrote to MUSTER_VALUES.
  const StringMap& values() const { return values_; }

 private:
  std::optional<Problem> run(const Strings& words, const std::string& step, std::optional<platform::Script>& script,
                             platform::NativeHandle stop);

  ScriptOrder order_;
  const AgentContext& agent_context_;
  fs::path scratch_;
  StringMap values_;
  std::optional<platform::Script> set_up_;
  bool left_processes_ = false;
  fs::path pending_;
  std::optional<platform::Handle> pending_lock_;
};

/// Runs the clean-ups that killed processes promised, the latest first. Returns a line about each.
Strings run_pending_clean_ups(const AgentContext& agent_context);

}  // namespace muster
