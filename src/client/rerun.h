#pragma once

#include <string>

#include "base/error.h"
#include "client/arrangement.h"
#include "client/connection.h"
#include "client/options.h"

namespace muster::client {

/// With no company given, a test runs after those that ran before it in its process.
struct ReplayOptions {
  bool alone = false;
  Strings after;
  Strings beside;
  std::string agent;
};

/// Reads an ended run into `view`, and returns its plan.
Plan recall(Connection& connection, const std::string& run, RunView& view);

/// The listed test that has this name or title, or a case that does. Throws InputError.
const TestView& find_test(const RunView& view, const std::string& name);

/// Gives a local run enough slots, unless the user chose a number.
RunOptions with_slots_for(const Arrangement& arrangement, RunOptions options);

/// Runs an earlier run's plan again, and follows it.
ExitCode rerun(const std::string& run, const RunOptions& options, bool failed_only);

/// Runs one test of an earlier run again, and follows it.
ExitCode replay(const std::string& run, const std::string& test, const RunOptions& options, const ReplayOptions& asked);

}  // namespace muster::client
