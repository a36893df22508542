#pragma once

#include <vector>

#include "reports/run_view.h"

namespace muster {

inline constexpr std::size_t most_bytes_of_files_in_html = std::size_t{64} << 20;

/// Those that an HTML report has room for, those of failed tests first. It holds each that `saved_artifacts` locates.
std::vector<Artifact> artifacts_for_html(const RunView& view);

bool has_html_report(const Strings& reports);

}  // namespace muster
