#pragma once

#include <string>

#include "client/connection.h"
#include "client/why/investigation.h"

namespace muster::client {

/// Runs one test of an earlier run again and again, in runs that leave no trace in history or in lists.
class Experiments {
 public:
  /// With a `case_name`, only that case of the test is judged.
  Experiments(Connection& connection, Plan plan, NamedTest test, std::string case_name);

  /// Prints a line. Throws Error if the user cancels it.
  Observation run(const Arrangement& arrangement);

  /// The tests that the plan's filter selects before the test, in the framework's order, whatever their shard.
  std::vector<NamedTest> list_native_predecessors();

  /// Whether the test has run in the process of the tests that were put before it.
  bool has_shared_a_process() const { return has_shared_a_process_; }

 private:
  void carry_out(Plan plan, RunView& view);

  /// Why a run says nothing about the arrangement; empty if it does.
  std::string flaw_in(const RunView& view, const TestView& test, const Arrangement& arrangement) const;

  Connection& connection_;
  Plan plan_;
  NamedTest test_;
  std::string case_name_;
  std::size_t count_ = 0;
  bool has_shared_a_process_ = false;
};

}  // namespace muster::client
