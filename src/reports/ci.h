#pragma once

#include "reports/run_view.h"

namespace muster {

/// In GitHub Actions and Azure Pipelines, prints the run's failures as annotations and adds a summary to the job.
void tell_ci_service(const RunView& view);

}  // namespace muster
