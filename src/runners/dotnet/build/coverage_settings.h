#pragma once

// Coverage by a project's own data collector: coverlet.collector, or Microsoft.CodeCoverage.

#include <string>
#include <vector>

#include "runners/dotnet/build/run_settings.h"

namespace muster::dotnet {

enum class CoverageCollector : std::uint8_t { none, coverlet, microsoft };

/// By a friendly name or a URI.
CoverageCollector coverage_collector_named(const std::string& name);

/// Enables a collector that is written as for `dotnet test --collect`: "XPlat Code Coverage;Format=opencover".
void enable_collector(RunSettings& settings, const std::string& request);

/// The first that is enabled.
CoverageCollector coverage_collector_in(const RunSettings& settings);

/// The one of `folders` that holds the collector. Empty if none does.
fs::path find_collector(CoverageCollector collector, const std::vector<fs::path>& folders);

/// Leaves only the coverage collector in `settings`, and tells VSTest that it is in `folder`.
void prepare_collector(RunSettings& settings, const fs::path& folder, bool has_sources);

}  // namespace muster::dotnet
