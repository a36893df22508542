// The two commands that keep running.

#include <fmt/core.h>

#include "agent/agent.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/controller_file.h"
#include "cli/output.h"
#include "cli/stop_handler.h"
#include "controller/failover/standby.h"
#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"
#include "protocol/wire.h"

namespace muster::cli {

ExitCode serve_controller(const std::string& data_folder, const std::string& listen, const std::string& advertise,
                          const std::string& database) {
  start_logging();
  platform::raise_open_file_limit();
  const fs::path folder = controller_folder(data_folder);
  const Listening listening{net::Address::parse(listen, default_port), advertise};
  const StoreLocation location = locate_store(folder, database_url(database));
  if (!database.empty() && location.database->has_password())
    log_warning("other users can see a password on a command line; put the URL in MUSTER_DATABASE instead");
  platform::Flag stopped;
  std::optional<StopHandler> handler;
  const auto opened = [&](const net::Address& address, bool leads) {
    // Until now there was nothing to finish, so a signal ended the program even if the database hung.
    if (!handler) handler.emplace([&] { stopped.raise(); });
    print_line(fmt::format("Muster controller listening on {}{}", address.text(), leads ? "" : " as a standby"));
    if (!leads) return;
    print_line(fmt::format("Add an agent or a user with: muster token create --role agent|user --data {}",
                           shell_quote(folder.string())));
  };
  serve_or_stand_by(location, read_controller_file(folder), listening, stopped, opened);
  return ExitCode::passed;
}

ExitCode serve_agent(AgentOptions options, const Strings& arguments) {
  start_logging();
  std::optional<platform::TemporaryFolder> single_use;
  if (options.pool) {
    if (!options.data_folder.empty()) platform::create_private_folder(options.data_folder);
    options.data_folder =
        single_use.emplace(options.data_folder.empty() ? fs::temp_directory_path() : options.data_folder).path();
  }
  if (options.data_folder.empty()) options.data_folder = platform::muster_home() / "agent";
  if (!options.join_token) options.join_token = platform::variable("MUSTER_TOKEN");
  const Strings again{arguments.front(), "agent", "--data", options.data_folder.string()};
  {
    Agent agent(std::move(options));
    const StopHandler handler([&] { agent.stop(); });
    if (!agent.run() || single_use) return ExitCode::passed;
  }
  log_info("restarting, as the controller asked");
  platform::dismiss_idle_supervisors();
  platform::restart_program(again);
}

}  // namespace muster::cli
