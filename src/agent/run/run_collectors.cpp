#include "agent/run/run_collectors.h"

#include <fmt/core.h>

#include <algorithm>

#include "agent/run/variables.h"
#include "runners/framework.h"

namespace muster {

void RunCollectors::begin_for_tests(const StringMap& values) {
  if (run_.plan.collectors.empty()) return;
  const TimedPhase phase(reporter_, PhaseKind::set_up);
  collectors::RunInfo run_info{{run_variables(run_, files_, values), files_.project_folder()}, files_.paths()};
  for (const Suite& suite : run_.plan.suites) {
    if (!framework_named(suite.runner).targets_are_assemblies || suite.options.contains("collector_folder")) continue;
    run_info.assemblies.push_back(suite.preinstalled ? suite.target : run_info.paths.locate(suite.target).string());
  }
  for_tests_ = begin(run_.plan.collectors, MachineUse::testing, run_.agent.name, std::move(run_info));
}

void RunCollectors::end_for_tests() {
  if (const std::unique_ptr<Watch> watch = std::move(for_tests_)) end(*watch);
}

void RunCollectors::begin_for_role(const CollectingRole& role, const StringMap& values) {
  collectors::RunInfo run_info{{values, fs::current_path()}};
  run_info.host_context.environment["MUSTER_AGENT"] = run_.agent.name;
  // A watched machine is spared the run's files, unless a command may need them.
  if (run_.agent.is_local || std::ranges::count(role.collectors, "command", &CollectorSettings::kind) > 0) {
    run_info = {{run_variables(run_, files_, values), files_.project_folder()}, files_.paths()};
  }
  const std::string label = replace_all(role.name, "/", "_") + "-" + run_.agent.name;
  for_roles_.push_back(begin(role.collectors, MachineUse::watching, label, std::move(run_info)));
}

void RunCollectors::end_for_roles() {
  for (const std::unique_ptr<Watch>& watch : std::exchange(for_roles_, {})) end(*watch);
}

std::unique_ptr<TestRecorder> RunCollectors::prepare_host(const fs::path& directory, const fs::path& scratch,
                                                          StringMap& environment, platform::NativeHandle view) {
  if (!for_tests_) return nullptr;
  collectors::Collection& collection = for_tests_->collection;
  // The collectors' own tools are not to be measured, nor taken for part of the test.
  collectors::HostContext host_context{environment, directory, scratch, view};
  host_context.environment.erase("MUSTER_ARTIFACTS");
  collection.prepare_host(environment, scratch);
  return collection.has_any_per_test() ? std::make_unique<TestRecorder>(collection, std::move(host_context)) : nullptr;
}

std::unique_ptr<RunCollectors::Watch> RunCollectors::begin(const std::vector<CollectorSettings>& settings,
                                                           MachineUse use, std::string label,
                                                           collectors::RunInfo run_info) {
  StringMap environment = run_.agent.environment;
  overlay(environment, run_info.host_context.environment);
  environment.erase("MUSTER_ARTIFACTS");
  run_info.host_context.environment = std::move(environment);
  run_info.host_context.scratch = files_.scratch() / fmt::format("collected-{}", ++watches_begun_);
  const auto note = [this](const std::string& message) { reporter_.report({Severity::note, "", message}); };
  return std::make_unique<Watch>(std::move(label), settings, use, std::move(run_info), note);
}

void RunCollectors::end(Watch& watch) {
  const TimedPhase phase(reporter_, PhaseKind::tear_down);
  ArtifactTray tray(files_.scratch() / "nothing", watch.label);
  const collectors::Ending ending{watch.started_at, any_test_failed_ ? Outcome::failed : Outcome::passed};
  for (const collectors::CollectedFile& file : watch.take.end(ending)) tray.attach(std::nullopt, file.path, file.name);
  reporter_.send_artifacts("", tray);
}

}  // namespace muster
