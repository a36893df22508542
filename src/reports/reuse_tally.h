#pragma once

#include <optional>
#include <string>

#include "reports/run_view.h"

namespace muster {

/// What `--changed` did for a run.
struct ReuseTally {
  std::size_t ran = 0;
  std::size_t reused = 0;
  Seconds saved_s = 0;  ///< What the reused tests took when they last ran.
};

bool is_reused(const RunView& view, const TestView& test);

/// Nothing for a run without `--changed`.
std::optional<ReuseTally> reuse_tally_of(const RunView& view);

/// "14 ran and 6210 reused, which saved 1m32s of test time".
std::string describe(const ReuseTally& tally);

}  // namespace muster
