#pragma once

#include <string>
#include <utility>

#include "client/connection.h"
#include "client/options.h"
#include "client/plan/plan_builder.h"
#include "client/run_labels.h"

namespace muster::client {

/// Refuses options that do not go with the place of the run.
void check_place(const RunOptions& options);

/// Makes the plan. The options come back remote if the plan asks for that.
std::pair<Project, RunOptions> prepare_run(const PlanOptions& plan, const RunOptions& asked);

/// Starts a run, with its files if it is remote, and returns its number.
std::string submit(Connection& connection, Project& project, const RunOptions& options, PendingLabels labels = {});

/// The same for a plan that has run before, whose files the controller has.
std::string submit_again(Connection& connection, const Plan& plan, const RunOptions& options, PendingLabels labels);

}  // namespace muster::client
