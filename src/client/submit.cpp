#include "client/submit.h"

#include <fmt/core.h>

#include "client/desk/variables.h"
#include "client/keep_alive.h"
#include "client/plan/dotnet_options.h"
#include "client/repository.h"
#include "client/upload.h"
#include "reports/console.h"

namespace muster::client {
namespace {

/// A name without a port stands for any.
bool names_address(const std::string& name, const std::string& address) {
  return equal_ignoring_case(name, address) || equal_ignoring_case(name, address.substr(0, address.rfind(':')));
}

/// The controller is always the token's own.
RunOptions placed(const Project& project, RunOptions options) {
  if (project.remote && !options.remote) {
    options.remote = !options.jobs && options.attributes.empty();
    if (!options.remote) print_error_text("note: the plan asks for a controller, but -j or --attr keeps the run here");
  }
  const std::optional<Token> token = options.remote ? remembered_token() : std::nullopt;
  if (options.remote && !token && project.remote) {
    throw InputError("the plan asks for a remote run, and there is no token for a controller",
                     "run `muster login TOKEN` or set MUSTER_TOKEN; or add -j N to run on this machine");
  }
  if (token && !project.controller.empty() && !names_address(project.controller, token->address)) {
    print_error_text(fmt::format("note: the settings name the controller {}, but the run goes to your token's, {}",
                                 project.controller, token->address));
  }
  return options;
}

std::string start_run(Connection& connection, const Plan& plan, Upload upload, const RunOptions& options,
                      PendingLabels labels) {
  connection.own_run().unshipped = upload.unshipped_files(plan);
  if (!connection.is_remote()) connection.add_this_machine(plan, options);
  std::string run =
      std::to_string(upload.submit(connection, plan, options.detach, labels.valid() ? labels.get() : StringMap()));
  if (plan.purpose == Purpose::run) connection.remember_as_last(run);
  if (upload.files_sent() > 0 && plan.purpose == Purpose::run && !options.detach) {
    const KeepAlive keep_alive(connection, run, [] { return false; });
    print_line(fmt::format("{:>10} {}, {:.1f} MiB", "Sent", counted(upload.files_sent(), "file"),
                           static_cast<double>(upload.bytes_sent()) / (1U << 20U)));
  }
  return run;
}

}  // namespace

void check_place(const RunOptions& options) {
  if (options.detach && !options.remote) throw InputError("--detach is for remote runs", "add --remote");
  if (options.detach && !(options.reports.empty() && options.artifacts.empty())) {
    throw InputError("a detached run writes no files here",
                     "get them later with `muster runs watch --remote RUN --report FILE`");
  }
  if (options.remote && options.jobs) throw InputError("-j is for local runs", "a lab's agents have their own --slots");
  if (options.remote && !options.attributes.empty())
    throw InputError("--attr is for local runs", "use `muster agents set`");
}

std::pair<Project, RunOptions> prepare_run(const PlanOptions& plan, const RunOptions& asked) {
  check_place(asked);
  if (asked.remote) static_cast<void>(Connection::remote());  // A missing token is told before a long build.
  static_cast<void>(read_secrets(asked.secrets));
  Project project = make_plan_with_dotnet_options(plan);
  RunOptions options = placed(project, asked);
  if (options.remote && !project.plan.records_folder.empty())
    throw InputError("--records is for local runs", "leave it out: a controller keeps the records of its runs");
  options.secrets.insert(options.secrets.end(), project.plan.secrets.begin(), project.plan.secrets.end());
  if (project.sets_up_only_agents && !options.remote) project.plan.agent_scripts = {};
  return {std::move(project), std::move(options)};
}

std::string submit(Connection& connection, Project& project, const RunOptions& options, PendingLabels labels) {
  connection.set_repository(repository_of(project.folder).name);
  StringMap named = read_secrets(options.secrets);
  Upload upload = connection.is_remote() ? Upload(project) : Upload();
  declare_secrets(project.plan, named);
  // A load test brings those that were taken out of its files.
  StringMap& secrets = connection.own_run().secrets;
  if (!project.plan.load) secrets.clear();
  for (const auto& [name, value] : secrets) project.plan.secrets.push_back(name);
  secrets.merge(named);
  return start_run(connection, project.plan, std::move(upload), options, std::move(labels));
}

std::string submit_again(Connection& connection, const Plan& plan, const RunOptions& options, PendingLabels labels) {
  connection.own_run().secrets = read_secrets(options.secrets);
  return start_run(connection, plan, {}, options, std::move(labels));
}

}  // namespace muster::client
