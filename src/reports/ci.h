#pragma once

#include <functional>

#include "reports/precedents.h"
#include "reports/run_view.h"

namespace muster {

/// In GitHub Actions and Azure Pipelines, prints the run's failures as annotations and adds a summary to the job.
/// Only then, and only for a failure, does it ask for the run's suites, from whose folders messages name files.
void tell_ci_service(const RunView& view, const Precedents& precedents,
                     const std::function<std::vector<Suite>()>& find_suites);

}  // namespace muster
