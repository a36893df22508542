#include <fmt/core.h>

#include "agent/agent.h"
#include "base/log.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/interrupt_guard.h"
#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster::cli {
namespace {

ExitCode serve_agent(AgentOptions options, const std::string& program) {
  start_logging();
  std::optional<platform::TemporaryFolder> single_use;
  if (options.pool) {
    if (!options.data_folder.empty()) platform::create_private_folder(options.data_folder);
    options.data_folder =
        single_use.emplace(options.data_folder.empty() ? fs::temp_directory_path() : options.data_folder).path();
  }
  if (options.data_folder.empty()) options.data_folder = platform::muster_home() / "agent";
  if (!options.join_token) options.join_token = platform::variable("MUSTER_TOKEN");
  const Strings again{program, "agent", "--data", options.data_folder.string()};
  {
    Agent agent(std::move(options));
    const client::InterruptGuard handler([&] { agent.stop(); });
    if (!agent.run() || single_use) return ExitCode::passed;
  }
  log_info("restarting, as the controller asked");
  platform::dismiss_idle_supervisors();
  platform::restart_program(again);
}

}  // namespace

void add_agent_command(Command& muster, const std::string& program) {
  Command& command = muster.add_command("agent", "Run tests for a controller");
  auto& options = command.own<AgentOptions>();
  auto& data_folder = command.own<std::string>();
  command.action = [&, program] {
    options.data_folder = data_folder;
    return serve_agent(options, program);
  };
  command.option("--data", &data_folder, "DIR", "Its identity, caches and workspaces");
  command.flag("--rejoin", options.rejoin, "Enrol afresh, as when moving to another controller");
  add_agent_options(command, options);
  command.option("--pool", &options.pool, "NAME", "Be a single-use agent of that pool, which leaves when idle")
      .excludes({"--name", "--slots", "--rejoin"});
}

}  // namespace muster::cli
