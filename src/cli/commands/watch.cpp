#include <fmt/format.h>

#include <future>

#include "base/repeating.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/desk/saves.h"
#include "client/follow.h"
#include "client/report_files.h"
#include "client/repository.h"
#include "client/submit.h"
#include "platform/tracing.h"
#include "protocol/versions.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

struct Round {
  std::optional<std::string> saved;  ///< The file that made the run stale.
  bool is_interrupted = false;
};

Round run_until_stale(const client::PlanOptions& plan, const client::RunOptions& asked, client::Saves& saves) {
  auto [project, options] = client::prepare_run(plan, asked);
  if (const std::string reason = options.remote ? "" : platform::why_tracing_is_impossible(); !reason.empty())
    throw Error("tests cannot be watched here, because " + reason, "add --remote, to run them on Linux agents");
  // A save during the build may have come too late for it.
  if (std::optional<std::string> saved = saves.look()) return {std::move(saved)};

  client::Connection connection(options.remote);
  const std::string run = client::submit(connection, project, options, client::find_labels(project.folder, {}));
  std::promise<void> ended;
  auto watching = std::async(std::launch::async, [&, end = ended.get_future()]() -> std::optional<std::string> {
    while (end.wait_for(std::chrono::duration<double>(saves.pause_s())) == std::future_status::timeout) {
      std::optional<std::string> saved = saves.look();
      if (!saved) continue;
      connection.connect()->call("POST", fmt::format("/api/v1/runs/{}/cancel?{}", run, protocol_query()), {},
                                 net::json_type);
      return saved;
    }
    return std::nullopt;
  });
  ExitCode code = ExitCode::cancelled;
  {
    const std::promise<void> ends_the_watching = std::move(ended);
    code = client::present(connection, run, client::Follow::own, options);
  }
  std::optional<std::string> saved = watching.get();
  const bool is_interrupted = code == ExitCode::cancelled && !saved;
  return {std::move(saved), is_interrupted};
}

ExitCode watch(client::PlanOptions plan, const client::RunOptions& options) {
  if (plan.unchanged_too) throw InputError("`muster watch` runs only what has changed", "leave out --all");
  plan.changed = true;
  client::check_place(options);
  client::check_reports(options.reports, plan.targets);
  const fs::path top = client::repository_of(fs::current_path()).top;
  Strings outputs = options.reports;
  outputs.insert(outputs.end(), {options.artifacts, plan.records});
  client::Saves saves(top, outputs);

  for (bool is_first = true;; is_first = false) {
    Round round;
    try {
      client::clear_reports(options.reports);
      round = run_until_stale(plan, options, saves);
    } catch (const Error& error) {
      // A broken build or plan is what the next save is for, but nothing will mend the command line.
      if (is_first && error.code() != ExitCode::failed) throw;
      print_error(error.what(), error.hint());
    }
    if (round.is_interrupted) return ExitCode::cancelled;
    if (!round.saved) round.saved = saves.look();
    saves.forget_tests_files();
    if (!round.saved) print_line(fmt::format("{:>10} {}", "Watching", top.string()));
    for (; !round.saved; round.saved = saves.look()) pause_for(saves.pause_s());
    print_line(fmt::format("{:>10} {}", "Saved", printable_line(fs::proximate(*round.saved).string())));
  }
}

}  // namespace

void add_watch_command(Command& muster) {
  Command& command = muster.add_command("watch", "Run what each saved change affects");
  auto& plan = command.own<client::PlanOptions>();
  auto& options = command.own<client::RunOptions>();
  command.action = [&] { return watch(plan, options); };
  add_plan_options(command, plan, options);
  command.start_group("Output");
  add_output_options(command, options);
}

}  // namespace muster::cli
