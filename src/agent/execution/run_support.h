#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <memory>
#include <optional>

#include "agent/environment/deployment.h"
#include "agent/environment/displays.h"
#include "agent/environment/scripts.h"
#include "agent/execution/test_recorder.h"
#include "model/messages.h"

namespace muster {

/// What an agent does around a run's tests: deployment, scripts, displays and collectors. One thread uses it at a time.
class RunSupport {
 public:
  struct Links {
    std::function<const PathMap&()> lay_out;  ///< Gets the run's files, if that is still to do.
    std::function<void(Problem)> report;
    std::function<void(ArtifactTray&)> send;
  };

  RunSupport(const Plan& plan, const AgentContext& agent_context, const StopSignal& aborted, fs::path scratch,
             Links links);

  /// Deploys, sets the agent up and starts its collectors, once. Throws Error if no test may run here.
  void prepare_for_tests(const StringMap& run_values);

  /// Adds the set-up's values, the display and the collectors' variables. Null if nothing is collected for each test.
  std::unique_ptr<TestRecorder> prepare_host(unsigned slot, const fs::path& directory, const fs::path& scratch,
                                             StringMap& environment);

  /// Any thread may call it.
  void test_failed() { any_test_failed_ = true; }

  /// Undoes `prepare_for_tests`, once every host has gone. Call it before `close`. False if a shutdown cut the
  /// clean-up short, which leaves the tests unproven.
  bool finish_with_tests();

  /// Throws if the run's files cannot be had.
  RunTaskDone perform(const RunTask& task);
  void close();

 private:
  enum class CleanUp : std::uint8_t { done, failed, cut_short };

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

  fs::path project_folder();
  fs::path directory_of(const Suite& suite);
  StringMap variables(const StringMap& values);
  void deploy();
  ScriptOrder order_for(Scripts scripts, std::string owner, const StringMap& values);
  bool set_up(ScriptPair& scripts);
  CleanUp clean_up(std::optional<ScriptPair>& scripts, const std::string& name);
  std::unique_ptr<Watch> begin_watch(const std::vector<CollectorSettings>& settings, MachineUse use, std::string label,
                                     collectors::RunInfo run_info);
  void begin_own_watch(const StringMap& values);
  void begin_role_watch(const CollectingRole& role, const StringMap& values);
  void end_watch(Watch& watch);

  const Plan& plan_;
  const AgentContext& agent_context_;
  const StopSignal& aborted_;
  fs::path scratch_;
  Links links_;
  bool prepared_ = false;
  std::exception_ptr failure_;
  std::atomic<bool> any_test_failed_ = false;
  unsigned watches_begun_ = 0;
  std::optional<Deployment> deployment_;
  std::optional<ScriptPair> run_scripts_;
  std::optional<ScriptPair> agent_scripts_;
  std::map<unsigned, VirtualDisplay> displays_;
  std::unique_ptr<Watch> own_watch_;
  std::vector<std::unique_ptr<Watch>> role_watches_;
};

}  // namespace muster
