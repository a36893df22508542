#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "agent/run/host_pool.h"
#include "agent/run/test_environment.h"
#include "agent/run/written_files.h"
#include "reuse/running/project_traffic.h"

namespace muster {

/// One run on this agent, put together from the parts in agent/run. Several slots use it at once.
class RunContext {
 public:
  RunContext(OpenRun run, const AgentContext& agent_context, Outbox& outbox);

  const AgentRun& run() const { return run_; }
  Outbox& outbox() const { return run_.outbox; }
  const AgentContext& agent_context() const { return run_.agent; }
  const RunReporter& reporter() const { return reporter_; }
  HostPool& hosts() { return hosts_; }

  /// These lay the files out and set the agent up on first use. They throw if this agent cannot run the suite.
  LiveSuite& live_suite(const Lease& lease);
  std::unique_ptr<HostSlot> take_host_slot(const Lease& lease, unsigned slot);

  /// Does what the first lease would do first. Never throws: that lease tells of any failure.
  void set_up_early(const StringMap& run_values);

  /// Attaches the screenshots and traces that a failed test has left among the shipped files.
  void attach_failure_files(HostSlot& host_slot, const LeasedTest& test, Seconds started_at, bool ran_alone);

  /// Lays the files out, if that is still to do.
  fs::path workspace();
  RunFolders folders_of(const LiveSuite& suite);

  /// Blocks until the task is done. Never throws.
  RunTaskDone perform(const RunTask& task);

  /// Ends every host, runner and collector, and cleans up. Returns the scratch folder, whose removal can wait.
  std::shared_ptr<platform::TemporaryFolder> close();

  void abort() { run_.aborted.raise(); }
  bool is_aborted() const { return run_.aborted.is_raised(); }
  const StopSignal& abort_signal() const { return run_.aborted; }

  /// Tells the user why some work is done again. False once that has happened so often, with no result in between and
  /// nothing else at work, that this agent should give the work up.
  bool accept_excuse(const std::string& reason);
  void got_result() { excuses_in_a_row_ = 0; }
  TestId number_unlisted_test() { return next_unlisted_test_++; }
  void test_failed() { collectors_.test_failed(); }

 private:
  void finish_with_tests();
  RunTaskDone combine(const RunTask& task);
  RunTaskDone perform_with_files(const RunTask& task);

  AgentRun run_;
  RunReporter reporter_{run_};
  std::atomic<unsigned> excuses_in_a_row_ = 0;
  std::atomic<TestId> next_unlisted_test_ = first_unlisted_test;
  FailureFiles failure_files_;
  reuse::ProjectTraffic traffic_;

  std::mutex mutex_;  ///< Guards all that follows but the hosts.
  RunFiles files_{run_, reporter_};
  platform::Handle runners_folder_in_use_;
  RunScripts run_scripts_{RunScripts::Scope::run, run_, files_, reporter_};
  RunCollectors collectors_{run_, files_, reporter_};
  TestEnvironment environment_{run_, files_, collectors_, reporter_};
  std::map<std::pair<std::uint32_t, StringMap>, LiveSuite> suites_;
  HostPool hosts_{run_, reporter_, [this] { return files_.has_missed_files(); }};
};

}  // namespace muster
