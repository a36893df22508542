#include "agent/execution/runner_choice.h"

#include "agent/connection/file_calls.h"
#include "platform/system.h"
#include "reuse/reusing_runner.h"
#include "runners/git_watch.h"

namespace muster {

std::unique_ptr<Runner> make_runner(const AgentRun& run, SuiteContext context, const StringMap& configuration,
                                    reuse::Folders folders, reuse::ProjectTraffic& traffic) {
  const reuse::MakeRunner make_own = make_runner_watching_git;
  if (run.plan.reuse == Reuse::off) return make_own(std::move(context));

  std::unique_ptr<reuse::RecordStore> store;
  if (run.agent.is_local && !run.plan.records_folder.empty()) {
    folders.own.emplace_back(run.plan.records_folder);
    store = reuse::records_in_folder(run.plan.records_folder, run.plan.is_ci,
                                     platform::variable("MUSTER_RECORDS_KEY").value_or(""));
  } else {
    store = reuse::records_of_controller(
        [&](const std::string& name) { return call_about_records(run.agent, run.id, name, run.aborted); });
  }
  const auto holds_a_secret = [&secrets = run.agent.secrets](const std::string& bytes) {
    return !secrets.empty() && secrets.hide(bytes) != bytes;
  };
  return reuse::make_reusing_runner(
      make_own, std::move(context),
      {run.plan, run.id, configuration, std::move(folders), std::move(store), holds_a_secret, traffic});
}

}  // namespace muster
