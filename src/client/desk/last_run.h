#pragma once

// `muster run --failed`: the failures of the last `muster run` in this repository, with today's files.

#include <string>
#include <vector>

#include "client/options.h"
#include "model/plan/plan.h"

namespace muster::client {

/// Notes what a run was asked for, and where it went. A failure to do so is only told.
void remember_run(const std::string& run, const PlanOptions& plan, const RunOptions& options);

/// Gives the options what the last run had wherever they say nothing, and returns what failed or did not run in it.
/// Without targets it also goes to that run's folder. Throws Error if there was no run, or nothing failed.
std::vector<NamedTest> recall_failures(PlanOptions& plan, RunOptions& options);

/// Makes `plan` run just those of `failures` that are in its suites. Unless the user has named the targets, they must
/// all be.
void keep_failures(Plan& plan, std::vector<NamedTest> failures, bool has_own_targets);

}  // namespace muster::client
