#pragma once

// A Scheduler with agents that work through their leases on a clock of their own, for tests of policy.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "scheduling/fleet/scheduler.h"

namespace muster {

class TimedLab {
 public:
  /// A lease as an agent worked through it, in one process.
  struct Batch {
    RunId run = 0;
    AgentId agent = 0;
    Seconds granted_at = 0;
    std::uint32_t attempt = 1;
    Strings tests;
  };

  /// What the agents find in every suite, and how long each test takes.
  std::vector<std::pair<std::string, Seconds>> tests;
  Seconds start_up_s = 0.005;
  std::function<Outcome(const std::string& test, AgentId agent, std::uint32_t attempt)> outcome_of =
      [](const std::string&, AgentId, std::uint32_t) { return Outcome::passed; };

  std::vector<Batch> batches;
  std::map<RunId, RunAccount> accounts;
  std::map<RunId, RunEnded> ends;
  std::vector<Problem> problems;

  AgentId add_agent(std::uint32_t slots = 1, std::uint32_t weight = 100);
  void add_tests(std::size_t count, Seconds duration_s);

  /// The run has one suite, unless `plan` has some. It has the history of the runs that have ended.
  RunId submit(Plan plan = {}, const std::string& user = "ann");

  /// Lets time pass until `deadline`, or until every run has ended.
  void work(Seconds deadline = never);

  /// Forgets the batches of earlier runs, and sees a new one to its end.
  RunEnded run(Plan plan = {});

 private:
  void carry_out();
  void begin(AgentId agent, const Lease& lease);

  Scheduler scheduler_{{}};
  Seconds now_ = 0;
  RunId last_run_ = 0;
  std::uint64_t last_number_ = 0;
  std::multimap<Seconds, std::pair<AgentId, Report>> agenda_;
  std::vector<History> history_;
};

}  // namespace muster
