// The two commands that keep running.

#include <fmt/core.h>

#include "agent/agent.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/controller_file.h"
#include "cli/output.h"
#include "cli/stop_handler.h"
#include "controller/controller.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster::cli {

ExitCode serve_controller(const std::string& data_folder, const std::string& listen, const std::string& advertise) {
  start_logging();
  platform::raise_open_file_limit();
  const fs::path folder = controller_folder(data_folder);
  const net::Address wanted = net::Address::parse(listen, default_port);
  Controller controller(folder, false, read_controller_file(folder));
  const net::Address address = controller.listen(wanted, advertise);
  platform::Flag stopped;
  const StopHandler handler([&] { stopped.raise(); });
  print_line(fmt::format("Muster controller listening on {}", address.text()));
  print_line(fmt::format("Add an agent or a user with: muster token create --role agent|user --data {}",
                         shell_quote(folder.string())));
  platform::wait_for_any({stopped.handle()}, never);
  return ExitCode::passed;
}

ExitCode serve_agent(AgentOptions options, const Strings& arguments) {
  start_logging();
  if (options.data_folder.empty()) options.data_folder = platform::muster_home() / "agent";
  if (!options.join_token) options.join_token = platform::variable("MUSTER_TOKEN");
  const Strings again{arguments.front(), "agent", "--data", options.data_folder.string()};
  {
    Agent agent(std::move(options));
    const StopHandler handler([&] { agent.stop(); });
    if (!agent.run()) return ExitCode::passed;
  }
  log_info("restarting, as the controller asked");
  platform::dismiss_idle_supervisors();
  platform::restart_program(again);
}

}  // namespace muster::cli
