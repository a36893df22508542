// The two commands that keep running.

#include <fmt/core.h>

#include <algorithm>

#include "agent/agent.h"
#include "base/log.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "controller/controller.h"
#include "formats/toml_table.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster::cli {
namespace {

std::vector<Hook> read_hooks(const fs::path& file) {
  std::vector<Hook> hooks;
  if (!fs::exists(file)) return hooks;
  const TomlTable settings = TomlTable::load(file);
  settings.allow({"hook"});
  for (const TomlTable& table : settings.tables("hook")) {
    table.allow({"on", "command", "url", "timeout"});
    table.require("on");
    Hook& hook = hooks.emplace_back(Hook{table.texts("on"), table.texts("command"), table.text("url").value_or("")});
    hook.timeout_s = table.duration("timeout").value_or(hook.timeout_s);
    const Strings events{"submitted", "started", "completed"};
    for (const std::string& event : hook.events) {
      if (std::ranges::count(events, event) == 0)
        table.fail("on", "there is no event " + event, suggestion(event, events));
    }
    if (hook.command.empty() == hook.url.empty()) table.fail("url", "a hook needs either a command or a url");
    if (hook.timeout_s <= 0 || hook.timeout_s > 30)
      table.fail("timeout", "a hook's timeout must be over 0 and at most 30s");
  }
  return hooks;
}

/// Has Ctrl-C and SIGTERM call `stop` for as long as it lives.
class StopHandler {
 public:
  explicit StopHandler(std::function<void()> stop) { platform::set_interrupt_handler(std::move(stop)); }
  StopHandler(const StopHandler&) = delete;
  StopHandler& operator=(const StopHandler&) = delete;
  ~StopHandler() { platform::set_interrupt_handler({}); }
};

}  // namespace

ExitCode serve_controller(const std::string& data_folder, const std::string& listen, const std::string& advertise) {
  start_logging();
  platform::raise_open_file_limit();
  const fs::path folder = data_folder.empty() ? platform::muster_home() / "controller" : fs::path(data_folder);
  const net::Address wanted = net::Address::parse(listen, default_port);
  Controller controller(folder, false, read_hooks(folder / "controller.toml"));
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
