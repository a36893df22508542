#pragma once

// What a controller and an agent say to each other.
// The structs here are sent by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <string>
#include <variant>
#include <vector>

#include "core/events.h"
#include "core/plan.h"

namespace muster {

using LeaseId = std::uint64_t;

/// Comes before an agent's first lease of a run.
struct OpenRun {
  RunId run = 0;
  Plan plan;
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
};

/// Asks for half of a lease's unstarted work back.
struct Recall {
  LeaseId lease = 0;
};

struct CloseRun {
  RunId run = 0;
  bool abort = false;  ///< Kills running tests.
};

/// Everything in the agent's first `messages` messages is stored.
struct Acknowledge {
  std::uint64_t messages = 0;
};

struct Restart {};

using Order = std::variant<OpenRun, Lease, Recall, CloseRun, Acknowledge, Restart>;

struct TestsFound {
  LeaseId lease = 0;
  std::vector<TestCase> tests;
  bool one_at_a_time = false;  ///< Hosts take tests singly, so unstarted ones can be recalled.
};

struct TestStarted {
  LeaseId lease = 0;
  TestId test = 0;
};

struct TestEnded {
  LeaseId lease = 0;
  TestId test = 0;
  Attempt attempt;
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

using Report =
    std::variant<TestsFound, TestStarted, TestEnded, TestsReturned, LeaseEnded, ProblemSeen, ArtifactSaved, RunClosed>;

}  // namespace muster
