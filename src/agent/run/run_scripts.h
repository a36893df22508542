#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "agent/environment/scripts.h"
#include "agent/run/run_files.h"

namespace muster {

/// The set-up and clean-up of a run, or of this agent for the run. It reports what goes wrong in them. One thread uses
/// it at a time.
class RunScripts {
 public:
  enum class Scope : std::uint8_t { run, agent };
  enum class CleanUp : std::uint8_t { done, failed, cut_short };

  RunScripts(Scope scope, const AgentRun& run, RunFiles& files, const RunReporter& reporter)
      : scope_(scope), run_(run), files_(files), reporter_(reporter) {}

  bool has_any() const { return !planned().setup.empty() || !planned().cleanup.empty(); }

  /// Comes before `set_up`, and before a `clean_up` whose set-up ran elsewhere. Throws if the files cannot be had.
  void prepare(const StringMap& values);

  bool set_up();

  /// What the set-up hands to the tests.
  StringMap values() const { return scripts_ ? scripts_->values() : StringMap(); }

  /// Does nothing unless the scripts are prepared.
  CleanUp clean_up();

  /// Ends what the set-up left running, when the clean-up is another agent's to do.
  void abandon() { scripts_.reset(); }

 private:
  std::optional<Problem> set_up_once_for_its_inputs();
  const Scripts& planned() const { return scope_ == Scope::run ? run_.plan.run_scripts : run_.plan.agent_scripts; }
  std::string label() const { return scope_ == Scope::run ? "run-scripts" : "scripts"; }

  Scope scope_;
  const AgentRun& run_;
  RunFiles& files_;
  const RunReporter& reporter_;
  std::optional<ScriptPair> scripts_;
};

}  // namespace muster
