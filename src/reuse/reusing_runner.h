#pragma once

// `--changed`, as a runner around a framework's own. docs/architecture.md, "Reuse", has the design.

#include <functional>
#include <memory>

#include "model/plan/plan.h"
#include "reuse/places.h"
#include "reuse/records/record_store.h"
#include "reuse/running/project_traffic.h"
#include "runners/runner.h"

namespace muster::reuse {

/// What the agent provides.
struct Terms {
  const Plan& plan;
  std::int64_t run = 0;
  StringMap configuration;
  Folders folders;
  std::unique_ptr<RecordStore> store;
  std::function<bool(const std::string&)> holds_a_secret;
  ProjectTraffic& traffic;  ///< All the run's suites share it.
};

using MakeRunner = std::unique_ptr<Runner> (*)(SuiteContext context);

std::unique_ptr<Runner> make_reusing_runner(MakeRunner make_runner, SuiteContext context, Terms terms);

}  // namespace muster::reuse
