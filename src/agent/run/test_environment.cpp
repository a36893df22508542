#include "agent/run/test_environment.h"

#include <fmt/core.h>

#include <set>

#include "agent/run/variables.h"
#include "model/plan/matrix.h"
#include "runners/desk_tools.h"

namespace muster {

void TestEnvironment::deploy() {
  const TimedPhase phase(reporter_, PhaseKind::set_up);
  const PathMap& paths = files_.paths();
  deployment_.emplace();
  std::set<fs::path> done;
  for (const Suite& suite : run_.plan.suites) {
    const fs::path directory = files_.directory_of(suite);
    if (!done.insert(directory).second || (suite.preinstalled && !fs::exists(directory))) continue;
    for (const DeploymentItem& item : run_.plan.deployment) {
      deployment_->add(paths.locate(item.source), item.folder.empty() ? directory : directory / item.folder,
                       !suite.preinstalled && !paths.in_place());
    }
  }
}

void TestEnvironment::set_up(const StringMap& run_values) {
  if (failure_) std::rethrow_exception(failure_);
  if (is_set_up_) return;
  const Plan& plan = run_.plan;
  // Getting the files may fail for a time only, as on a full disk, so that is not remembered.
  if (!plan.deployment.empty() || scripts_.has_any() || !plan.collectors.empty()) files_.paths();
  is_set_up_ = true;
  try {
    if (!plan.deployment.empty()) deploy();
    if (scripts_.has_any()) {
      scripts_.prepare(run_values);
      if (!scripts_.set_up()) throw Error("no test runs where the set-up failed");
    }
    StringMap values = run_values;
    overlay(values, scripts_.values());
    collectors_.begin_for_tests(values);
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void TestEnvironment::check_configured_variables(const Suite& planned, const StringMap& configuration,
                                                 StringMap run_values) const {
  overlay(run_values, scripts_.values());
  for (const auto& [name, text] : planned.environment) {
    const std::string configured = fill_in(text, configuration);
    if (configured != text && run_values.contains(name) && run_values[name] != configured) {
      throw Error(
          fmt::format("a set-up gives {} another value than the configuration {} does", name, describe(configuration)),
          "set it in only one of the two places");
    }
  }
}

void TestEnvironment::prepare_host(HostSlot& host_slot) {
  Slot& slot = host_slot.slot;
  if (run_.plan.virtual_displays || run_.agent.has_virtual_displays) {
    const fs::path folder = files_.scratch() / fmt::format("display-{}", slot.index);
    displays_.try_emplace(slot.index, run_.agent.environment, folder).first->second.add_variables(slot.environment);
  }
  overlay(slot.environment, scripts_.values());
  if (LiveSuite& live = host_slot.suite; !live.suite.preinstalled && !files_.paths().in_place()) {
    if (!live.tools) live.tools = find_desk_tools(live.suite, files_.paths(), slot);
    overlay(slot.environment, live.tools->variables);
  }
  const platform::NativeHandle view =
      host_slot.desk_paths != nullptr ? host_slot.desk_paths->view() : platform::no_handle;
  host_slot.recorder = collectors_.prepare_host(host_slot.suite.suite.directory, slot.scratch, slot.environment, view);
}

bool TestEnvironment::clean_up() {
  collectors_.end_for_tests();
  displays_.clear();
  if (is_set_up_) {
    files_.check_desk_paths();
    files_.send_written_files();
  }
  const RunScripts::CleanUp cleaned = scripts_.clean_up();
  deployment_.reset();
  is_set_up_ = false;
  return cleaned != RunScripts::CleanUp::cut_short;
}

}  // namespace muster
