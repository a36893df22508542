#pragma once

#include "base/file.h"
#include "client/options.h"
#include "model/plan/plan.h"

namespace muster::client {

struct Project {
  Plan plan;
  fs::path folder;         ///< The plan file's, or the current one.
  bool remote = false;     ///< As the plan asks.
  std::string controller;  ///< The one that a .testsettings file names.
  bool same_paths = true;
  bool sets_up_only_agents = false;
  Strings files;  ///< Patterns of files to ship that belong to no suite, such as a load test's data.
};

/// Joins the command line, the plan file and what the targets turn out to be. Throws InputError.
Project make_plan(const PlanOptions& options);

}  // namespace muster::client
