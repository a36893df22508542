#pragma once

#include <atomic>
#include <cstdint>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <shared_mutex>
#include <string>
#include <vector>

#include "agent/run/held_proofs.h"
#include "agent/run/reporter.h"
#include "net/loop.h"
#include "runners/desk_tools.h"
#include "runners/runner.h"

namespace muster {

class DeskPathsLauncher;
class TestRecorder;

/// One suite in one configuration.
struct LiveSuite {
  Suite suite;
  PathMap paths;
  std::string_view left_behind;  ///< For `left_behind_file_in`.
  fs::path project;
  StringMap environment;
  std::optional<ArtifactTray> tray;  ///< For files that belong to no host.
  std::optional<DeskTools> tools;    ///< Once they are found, for a suite that was shipped.
  std::unique_ptr<Runner> runner;
  std::atomic<bool> has_run_a_test = false;
  std::mutex listing_mutex;
  std::string listing_digest;           ///< Empty until this agent has listed the tests.
  std::vector<HostClosed> ended_hosts;  ///< Persistent ones, whose tear-down ends only with their runner's.
  std::optional<Strings> ran_unlisted;  ///< Set once a host has begun without a listing: the tests that got results.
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
  std::shared_ptr<TestRecorder> recorder;         ///< Null unless something is collected for each test.
  const DeskPathsLauncher* desk_paths = nullptr;  ///< Its slot's launcher, if that is one.
  std::unique_ptr<net::Loop> sender;  ///< Uploads from `tray` while the host goes on. Null until there is something.
};

/// Keeps a run's hosts between leases, closes them, and tells the controller whose results a clean end has proved.
/// Several slots use it at once.
class HostPool {
 public:
  /// Proofs are held back while `is_suspect`, until `release_proofs`.
  HostPool(const AgentRun& run, const RunReporter& reporter, std::function<bool()> is_suspect);

  /// Idle hosts are not closed while this is held.
  std::shared_lock<std::shared_mutex> keep_open() { return std::shared_lock(closing_mutex_); }

  /// Waits for every holder of `keep_open`, and keeps others out.
  std::unique_lock<std::shared_mutex> begin_closing() { return std::unique_lock(closing_mutex_); }

  /// Null if the slot has no idle host of the suite.
  std::unique_ptr<HostSlot> take_idle(const LiveSuite& suite, unsigned slot);
  void keep(std::unique_ptr<HostSlot> host_slot);

  std::uint64_t next_process() { return ++processes_; }

  /// A test that lasted so long has ended without a failure, as one that caught a shutdown's signal may.
  void test_ended_well(Seconds lasted_s);

  /// The host's process has gone. Only one that `ended_by_itself` proves its tests; the controller has the rest run
  /// again.
  void process_ended(HostSlot& host_slot, bool ended_by_itself);
  void send_artifacts(HostSlot& host_slot);

  /// Starts sending the files that are attached so far, and does not wait.
  void send_artifacts_soon(HostSlot& host_slot);

  /// Ends a host, in good order if `orderly`.
  void close(HostSlot& host_slot, bool orderly);

  /// Also waits until their tests' results are no longer in doubt.
  void close_idle_hosts();

  /// Call once the suite's hosts have closed.
  void close_runner(LiveSuite& suite);

  void release_proofs() { held_.release_all(); }

  /// The agent's clean-up is part of every host's tear-down, so their proofs wait for this.
  void agent_cleaned_up(bool to_its_end);

 private:
  void prove(std::vector<HostClosed> hosts);
  void send_proofs(std::vector<HostClosed> hosts);

  const AgentRun& run_;
  const RunReporter& reporter_;
  std::atomic<std::uint64_t> processes_;
  std::shared_mutex closing_mutex_;

  std::mutex mutex_;
  std::vector<HostClosed> awaiting_clean_up_;
  std::map<unsigned, std::list<std::unique_ptr<HostSlot>>> idle_;  ///< For each slot, the latest first.
  HeldProofs held_;
};

}  // namespace muster
