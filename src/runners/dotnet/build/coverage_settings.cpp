#include "runners/dotnet/build/coverage_settings.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"

namespace muster::dotnet {
namespace {

constexpr const char* coverlet_library = "coverlet.collector.dll";
constexpr const char* only_collector = "DataCollectionRunSettings.DataCollectors.DataCollector";

}  // namespace

CoverageCollector coverage_collector_named(const std::string& name) {
  const std::string text = lower(trim(name));
  if (text == "xplat code coverage" || contains(text, "/coverletcodecoverage/")) return CoverageCollector::coverlet;
  if (text == "code coverage" || contains(text, "//microsoft/codecoverage/")) return CoverageCollector::microsoft;
  return CoverageCollector::none;
}

void enable_collector(RunSettings& settings, const std::string& request) {
  const Strings parts = split(request, ';');
  const CoverageCollector wanted = coverage_collector_named(parts.front());
  settings.keep_collectors([&](const std::string& name) { return coverage_collector_named(name) == wanted; });
  settings.set_attribute(only_collector, "friendlyName", std::string(trim(parts.front())));
  settings.set_attribute(only_collector, "enabled", "True");
  for (auto option = parts.begin() + 1; option != parts.end(); ++option) {
    if (!trim(*option).empty())
      settings.apply_argument(fmt::format("{}.Configuration.{}", only_collector, trim(*option)));
  }
}

CoverageCollector coverage_collector_in(const RunSettings& settings) {
  for (const std::string& name : settings.enabled_collectors()) {
    if (coverage_collector_named(name) != CoverageCollector::none) return coverage_collector_named(name);
  }
  return CoverageCollector::none;
}

fs::path find_collector(CoverageCollector collector, const std::vector<fs::path>& folders) {
  const char* library =
      collector == CoverageCollector::coverlet ? coverlet_library : "Microsoft.VisualStudio.TraceDataCollector.dll";
  const auto found =
      std::ranges::find_if(folders, [&](const fs::path& folder) { return fs::exists(folder / library); });
  return found != folders.end() ? (*found / library).lexically_normal().parent_path() : fs::path();
}

void prepare_collector(RunSettings& settings, const fs::path& folder, bool has_sources) {
  const CoverageCollector collector = coverage_collector_in(settings);
  settings.keep_collectors([&](const std::string& name) { return coverage_collector_named(name) == collector; });
  settings.set("RunConfiguration.TestAdaptersPaths", folder.string());
  if (collector != CoverageCollector::coverlet) return;

  // Of its formats, LCOV names each branch, so that the agents' parts add up exactly.
  const std::string format = fmt::format("{}.Configuration.Format", only_collector);
  const std::string asked = settings.has(format) ? settings.get(format) : "cobertura";
  if (!contains(lower(asked), "lcov")) settings.set(format, asked + ",lcov");
  const std::string without_sources = fmt::format("{}.Configuration.ExcludeAssembliesWithoutSources", only_collector);
  if (!has_sources && !settings.has(without_sources)) settings.set(without_sources, "None");

  // As vstest.console adds it. It saves the counts before the host is told to leave.
  const char* in_host = "InProcDataCollectionRunSettings.InProcDataCollectors.InProcDataCollector";
  if (settings.has(in_host)) return;
  settings.set_attribute(in_host, "friendlyName", "XPlat Code Coverage");
  settings.set_attribute(in_host, "enabled", "True");
  settings.set_attribute(in_host, "codebase", (folder / coverlet_library).string());
  settings.set_attribute(in_host, "assemblyQualifiedName",
                         "Coverlet.Collector.DataCollection.CoverletInProcDataCollector, coverlet.collector, "
                         "Version=1.0.0.0, Culture=neutral, PublicKeyToken=null");
}

}  // namespace muster::dotnet
