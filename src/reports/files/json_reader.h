#pragma once

#include <optional>

#include "base/file.h"
#include "reports/run_view.h"

namespace muster {

struct ReportedRun {
  RunRecord run;
  std::optional<Sharded> shard;
  std::uint32_t minimum_tests = 0;  ///< For all the shards together.
};

/// Adds the tests and problems of a JSON report to `view`. Throws InputError.
/// `with_artifacts` also looks for the files that its run saved, which may have been moved along with it.
ReportedRun read_json_report(const fs::path& file, RunView& view, bool with_artifacts = false);

}  // namespace muster
