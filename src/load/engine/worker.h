#pragma once

#include "base/file.h"

namespace muster::load {

/// The whole life of a worker process: does the job in `folder`, and writes News to standard output.
void serve_as_worker(const fs::path& folder);

}  // namespace muster::load
