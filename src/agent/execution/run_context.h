#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>

#include <shared_mutex>
#include "agent/agent_context.h"
#include "agent/connection/outbox.h"
#include "agent/execution/artifacts.h"
#include "agent/execution/excuses.h"
#include "agent/stop_signal.h"
#include "files/workspace.h"
#include "platform/files.h"
#include "runners/runner.h"

namespace muster {

class RunSupport;
class TestRecorder;

/// One suite in one configuration.
struct LiveSuite {
  Suite suite;
  StringMap environment;
  std::optional<ArtifactTray> tray;  ///< For files that belong to no host.
  std::unique_ptr<Runner> runner;
  std::atomic<bool> has_run_a_test = false;
  std::mutex listing_mutex;
  std::string listing_digest;           ///< Empty until this agent has listed the tests.
  std::vector<HostClosed> ended_hosts;  ///< Persistent ones, whose tear-down ends only with their runner's.
};

/// A host with its slot's folders. The host is opened when it is needed.
struct HostSlot {
  LiveSuite& suite;
  std::uint32_t attempt = 1;
  Slot slot;
  ArtifactTray tray;
  std::unique_ptr<Host> host;
  std::uint64_t process = 0;  ///< 0 while none has given a result.
  bool exit_is_doubtful = false;
  std::shared_ptr<TestRecorder> recorder;  ///< Null unless something is collected for each test.
};

/// What an agent keeps for one run: its files, its runners and its idle hosts. Several slots use it at once.
class RunContext {
 public:
  RunContext(OpenRun run, const AgentContext& agent_context, Outbox& outbox);
  ~RunContext();

  Outbox& outbox() { return outbox_; }
  const AgentContext& agent_context() const { return agent_context_; }

  /// Lays the files out on first use. Throws if this agent cannot run the suite.
  std::unique_ptr<HostSlot> take_host_slot(const Lease& lease, unsigned slot);
  void keep_host_slot(std::unique_ptr<HostSlot> host_slot);

  /// The host slot's process has gone. Only one that `ended_by_itself` proves its tests; the controller has the rest
  /// run again.
  void process_ended(HostSlot& host_slot, bool ended_by_itself);

  /// Hosts are not closed while this is held.
  std::shared_lock<std::shared_mutex> keep_hosts() { return std::shared_lock(hosts_mutex_); }

  /// Ends a host slot's host, in good order if `orderly`.
  void close_host(HostSlot& host_slot, bool orderly);
  void send_artifacts(HostSlot& host_slot);

  /// Ends every host, runner and collector, and cleans up. Returns the scratch folder, whose removal can wait.
  std::shared_ptr<platform::TemporaryFolder> close();

  /// Blocks until the task is done. Never throws.
  RunTaskDone perform(const RunTask& task);

  void abort() { aborted_.raise(); }
  bool is_aborted() const { return aborted_.is_raised(); }
  const StopSignal& abort_signal() const { return aborted_; }

  /// Pauses the agent if a disk is full even after clearing caches away, and says whether one is.
  bool pause_if_disk_is_full();
  RunFolders folders_of(const LiveSuite& suite);

  /// Tells the user why some work is done again. False once that has happened so often, with no result in between and
  /// nothing else at work, that this agent should give the work up.
  bool accept_excuse(const std::string& reason);
  void got_result() { excuses_in_a_row_ = 0; }

  void report(const LiveSuite& suite, Severity severity, std::string message, std::string output = {});
  void test_failed();
  std::uint64_t next_process() { return ++processes_; }

 private:
  friend class LoadWorker;

  LiveSuite& live_suite(const Lease& lease);
  RunSupport& support();
  const PathMap& laid_out_files();
  void lay_out_files();
  void lay_out_making_room();
  void close_suites();
  void finish_with_tests();
  void prove(std::vector<HostClosed> hosts);
  void send_tray(const std::string& source, ArtifactTray& tray, bool folder_too);

  RunId id_;
  Plan plan_;
  AgentContext agent_context_;  ///< With the run's own temporary folder in its environment.
  Outbox& outbox_;
  StopSignal aborted_;
  std::atomic<std::uint64_t> processes_;
  std::atomic<unsigned> excuses_in_a_row_ = 0;
  std::shared_mutex hosts_mutex_;

  std::mutex suites_mutex_;
  std::shared_ptr<platform::TemporaryFolder> scratch_;
  std::optional<platform::TemporaryFolder> temporary_;
  std::unique_ptr<Workspace> workspace_;
  platform::Handle runners_folder_in_use_;
  std::exception_ptr lay_out_failure_;
  PathMap paths_;
  bool cleaning_up_ = false;
  std::unique_ptr<RunSupport> support_;
  std::map<std::pair<std::uint32_t, StringMap>, LiveSuite> suites_;

  std::mutex host_slots_mutex_;
  std::vector<HostClosed> awaiting_clean_up_;  ///< Hosts that have ended, until the agent's clean-up has too.
  std::map<unsigned, std::list<std::unique_ptr<HostSlot>>> idle_host_slots_;  ///< For each slot, the latest first.
};

/// A job outside any test, such as discovery or a host's tear-down.
class SideJob final : public Job {
 public:
  SideJob(RunContext& run, const LiveSuite& suite, std::string activity, const StopSignal& stop);

  bool wait(platform::Handles handles, Seconds at_most) override;
  void fail(std::string message, std::string output) override;
  void note(std::string message) override { run_.report(suite_, Severity::note, std::move(message)); }

  /// Set if it failed through no fault of its own, as `Excuses::find` says. It has then proved nothing.
  const std::optional<std::string>& excuse() const { return excuse_; }

 private:
  RunContext& run_;
  const LiveSuite& suite_;
  std::string activity_;
  const StopSignal& stop_;
  Seconds began_at_ = steady_now();
  Seconds deadline_;
  Excuses excuses_;
  std::optional<std::string> excuse_;
};

/// How long a host may take outside any test. A short limit for each test must not cut off a slow start.
Seconds limit_outside_tests(const Suite& suite);

}  // namespace muster
