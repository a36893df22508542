#pragma once

#include <string>
#include <vector>

#include "model/plan/plan.h"
#include "reports/run_view.h"

namespace muster::client {

/// The company and the place in which one test of an earlier run is run again.
struct Arrangement {
  std::vector<NamedTest> after;   ///< These run first, in order, and in the test's process if isolation allows.
  std::vector<NamedTest> beside;  ///< These run in other slots. Their delays count from the test's start.
  std::string agent;              ///< Empty for any.

  bool operator==(const Arrangement&) const = default;
};

/// Makes an earlier run's plan run just `test` so, once.
void arrange(Plan& plan, const NamedTest& test, const Arrangement& arrangement);

/// How many slots let all of it run at once.
unsigned slots_for(const Arrangement& arrangement);

/// The tests that ran before a test in its process, in order.
std::vector<NamedTest> predecessors_of(const RunView& view, const TestView& test);

/// The tests of its source that had ended on its agent when it began, in any process, in order.
std::vector<NamedTest> earlier_on_agent(const RunView& view, const TestView& test);

/// The tests that ran in other slots of its agent while it did, in order, each with a track and a delay to match.
std::vector<NamedTest> neighbours_of(const RunView& view, const TestView& test);

bool is_same_test(const NamedTest& one, const NamedTest& other);

}  // namespace muster::client
