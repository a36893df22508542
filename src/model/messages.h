#pragma once

// What a controller and an agent say to each other.
// The structs here are sent by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "model/lease_times.h"
#include "model/plan/plan.h"
#include "model/run/events.h"

namespace muster {

using LeaseId = std::uint64_t;

/// Comes before an agent's first lease of a run.
struct OpenRun {
  RunId run = 0;
  Plan plan;
  StringMap secrets;
  bool sets_up = false;  ///< The agent does its set-up now, and does not wait for a lease.
  StringMap variables;   ///< For that, from the run's set-up.
};

struct LeasedTest {
  TestId id = 0;
  std::uint32_t unit = 0;  ///< Neighbours with one unit are never parted.
  Seconds timeout_s = 0;
  TestCase test;
};

/// The right to run some tests, or with none to discover them.
struct Lease {
  LeaseId id = 0;
  RunId run = 0;
  std::uint32_t suite = 0;
  StringMap configuration;
  std::uint32_t attempt = 1;
  std::uint32_t slots = 1;
  std::vector<LeasedTest> tests;
  std::uint32_t agent_slots = 1;
  std::vector<Lock> locks;
  StringMap variables;   ///< From the run's set-up.
  std::string listing;   ///< The digest that the agent's own listing must have, if the plan does not list the tests.
  Seconds queued_s = 0;  ///< In an agent's first lease of a run: how long ago the run was submitted.
  bool may_skip_listing = false;  ///< For discovery: the run wants each of the suite's tests once, and on this agent.
  bool runs_unlisted = false;     ///< For discovery: run the whole suite first, and list only what that leaves.
  bool ahead = false;             ///< The agent's slots are all taken, so it waits there for one.
};

/// Asks for half of a lease's unstarted work back, or for all of one that still waits for a slot.
struct Recall {
  LeaseId lease = 0;
};

/// The lease has gone to another agent: stop its tests.
struct Revoke {
  LeaseId lease = 0;
};

enum class RunTaskKind : std::uint8_t { set_up_run, watch, clean_up_run, close_hosts, combine };

/// Work for a run that is no test and takes no slot. An agent that is asked twice does it once, and answers twice.
struct RunTask {
  RunId run = 0;
  RunTaskKind kind = RunTaskKind::set_up_run;
  std::uint32_t role = 0;  ///< For `watch`, an index into the plan's roles; for `close_hosts`, the round.
  StringMap variables;     ///< From the run's set-up.
  // For `combine`, whose `role` numbers the source:
  std::uint32_t suite = 0;
  StringMap configuration;
  Strings partial_results;  ///< Their hashes.
};

/// Kills the run's tests and set-up. Clean-up and collectors go on.
struct AbortRun {
  RunId run = 0;
};

struct CloseRun {
  RunId run = 0;
};

/// The agent's report batches up to this one are stored.
struct Acknowledge {
  std::uint64_t number = 0;
};

/// The agent's leases count anew from the moment at which it sent a report batch.
struct Renew {
  Seconds sent_at = 0;
  Seconds locked_lease_s = LeaseTimes().locked_lease_s;
};

struct Restart {};

/// Has an agent get ready for its part in a load run.
struct PrepareLoad {
  RunId run = 0;
  load::Assignment assignment;
};

struct SteerLoad {
  RunId run = 0;
  load::Steering steering;
};

/// Has an idle agent list a suite's tests while another lists them for the run, since it must before it runs any.
struct ListAhead {
  static constexpr bool ignorable = true;
  Lease listing;  ///< It takes no slot, and is answered by ListedAhead.
};

using Order = std::variant<OpenRun, Lease, Recall, Revoke, RunTask, AbortRun, CloseRun, Acknowledge, Renew, Restart,
                           PrepareLoad, SteerLoad, ListAhead>;

/// The answer to a lease for discovery, and to another one if the agent lists other tests than that expects.
struct TestsFound {
  LeaseId lease = 0;
  std::vector<TestCase> tests;
  bool one_at_a_time = false;  ///< Hosts take tests singly, so unstarted ones can be recalled.
  Seconds start_up_s = 0;      ///< The least that starting a host is likely to cost.
  std::string digest;
  bool filtered = false;                  ///< The framework's own options left some tests out.
  std::shared_ptr<Constraints> unlisted;  ///< In place of tests: what a host needs to run them all without a listing.
};

/// An agent numbers the tests that it runs without a listing from here, which no listed test's id reaches.
inline constexpr TestId first_unlisted_test = 1U << 30U;

struct TestStarted {
  LeaseId lease = 0;
  TestId test = 0;
  std::string unlisted_name;
};

struct TestEnded {
  LeaseId lease = 0;
  TestId test = 0;
  Attempt attempt;
  std::shared_ptr<TestCase> unlisted;  ///< Set if this is the first that the run hears of the test.
};

/// The answer to Recall.
struct TestsReturned {
  LeaseId lease = 0;
  std::vector<TestId> tests;
};

struct LeaseEnded {
  LeaseId lease = 0;
  Seconds preparing_s = 0;  ///< Spent fetching files, which says nothing of the host's start-up cost.
  std::string unable;       ///< Why this agent cannot run the suite at all.
  std::string output;
  bool handed_back = false;  ///< It was stopped, or is `unable`, through no fault of its tests.
  bool unstarted = false;    ///< It was handed back before it had a slot.
};

struct ProblemSeen {
  RunId run = 0;
  Problem problem;
};

struct ArtifactSaved {
  RunId run = 0;
  Artifact artifact;
};

struct RunClosed {
  RunId run = 0;
};

struct RunTaskDone {
  RunId run = 0;
  RunTaskKind kind = RunTaskKind::set_up_run;
  std::uint32_t role = 0;
  bool failed = false;
  StringMap values;  ///< What a set-up hands to the tests.
};

/// The agent is stopping, and holds nothing any more.
struct Leaving {};

struct LoadNews {
  RunId run = 0;
  load::News news;
};

/// Proves the results that came from these hosts. It follows any failure of their tear-down.
struct HostsClosed {
  RunId run = 0;
  std::vector<HostClosed> hosts;
};

struct PhaseEnded {
  RunId run = 0;
  Phase phase;
};

/// What an agent found for ListAhead.
struct ListedAhead {
  static constexpr bool ignorable = true;
  RunId run = 0;
  std::string digest;
  std::uint64_t tests = 0;
};

using Report = std::variant<TestsFound, TestStarted, TestEnded, TestsReturned, LeaseEnded, ProblemSeen, ArtifactSaved,
                            RunClosed, RunTaskDone, Leaving, LoadNews, HostsClosed, PhaseEnded, ListedAhead>;

/// An agent's message. Those with reports are numbered from 1, and sent again until they are acknowledged.
struct ReportBatch {
  std::uint64_t number = 0;
  Seconds sent_at = 0;         ///< By the agent's own clock.
  std::string paused_because;  ///< Why it wants no work for now. Only a heartbeat can clear it.
  std::vector<Report> reports;
  std::uint32_t leases_ahead = 0;  ///< How many it wants waiting for each slot, to bridge a round trip.
};

struct HeldLease {
  LeaseId id = 0;
  RunId run = 0;
  std::uint32_t attempt = 1;
  std::uint32_t slots = 1;
  std::vector<Lock> locks;
  std::vector<TestId> tests;
  std::uint64_t ended_in = 0;  ///< The report batch that reports its end, or 0.
};

struct HeldRun {
  RunId run = 0;
  bool closing = false;
  std::uint64_t closed_in = 0;
};

/// What an agent holds as it connects.
struct Resumption {
  std::uint64_t session = 0;
  bool gave_up = false;
  std::vector<HeldLease> leases;
  std::vector<HeldRun> runs;
};

}  // namespace muster
