#include <fmt/core.h>

#include <string>

#include "agent/connection/identity.h"
#include "base/error.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "controller/settings_file.h"
#include "files/eviction.h"
#include "model/plan/attributes.h"
#include "platform/conventions.h"
#include "platform/files.h"
#include "platform/services.h"
#include "platform/system.h"
#include "protocol/wire.h"
#include "reports/console.h"
#include "store/postgresql/url.h"

namespace muster::cli {
namespace {

struct ServiceOptions {
  std::string part;  ///< "agent" or "controller".
  std::string root;  ///< Another system's root folder, in which nothing is started.
  std::string account;
  bool interactive = false;
  std::string listen;
  std::string advertise;
  std::string database;
};

std::string service_name(const ServiceOptions& options) { return "muster-" + options.part; }

fs::path root_of(const ServiceOptions& options) { return options.root.empty() ? "" : fs::absolute(options.root); }

void check_service(const ServiceOptions& options) {
  if (options.interactive && options.part != "agent") throw InputError("only an agent can be interactive");
  if (options.interactive && !(options.root.empty() && options.account.empty())) {
    throw InputError("an interactive agent belongs to the user who installs it", "leave out --root and --account");
  }
}

Strings agent_arguments(const AgentOptions& agent) {
  Strings words;
  if (agent.name) words.insert(words.end(), {"--name", *agent.name});
  if (agent.slots) words.insert(words.end(), {"--slots", std::to_string(*agent.slots)});
  if (agent.weight) words.insert(words.end(), {"--weight", std::to_string(*agent.weight)});
  if (agent.display) words.insert(words.end(), {"--display", *agent.display});
  if (agent.cache_size) {
    parse_size(*agent.cache_size);
    words.insert(words.end(), {"--cache-size", *agent.cache_size});
  }
  Attributes checked;
  for (const std::string& attribute : agent.attributes) {
    add_attribute(checked, attribute);
    words.insert(words.end(), {"--attr", attribute});
  }
  return words;
}

Strings controller_arguments(const ServiceOptions& options) {
  Strings words;
  if (!options.listen.empty()) words.insert(words.end(), {"--listen", options.listen});
  if (!options.advertise.empty()) words.insert(words.end(), {"--advertise", options.advertise});
  static_cast<void>(net::Address::parse(options.listen, default_port));
  return words;
}

/// Enrols now, while the user is there to see a bad token. The log-on entry then needs no secret.
void install_interactive(AgentOptions agent) {
  agent.data_folder = platform::muster_home() / "agent";
  agent.display = agent.display.value_or("desktop");
  // Tests on one desktop would fight over its focus.
  agent.slots = agent.slots.value_or(1);
  platform::create_private_folder(agent.data_folder);
  const Identity identity = establish_identity(agent);
  const fs::path entry = platform::log_on_entry("muster-agent");
  platform::start_at_log_on(entry, "Muster agent", {"agent", "--data", agent.data_folder.string()});
  print_line(fmt::format("Wrote {}\nThe agent {} starts at your next log-on, or now with `muster agent`.",
                         entry.string(), identity.name));
}

ExitCode install_service(const ServiceOptions& options, AgentOptions agent) {
  check_service(options);
  const bool is_agent = options.part == "agent";
  const Strings for_agent = agent_arguments(agent);
  const Strings for_controller = controller_arguments(options);
  const Strings& misplaced = is_agent ? for_controller : for_agent;
  if (!misplaced.empty() || (!is_agent && agent.join_token)) {
    throw InputError(fmt::format("{} is not for the {}", misplaced.empty() ? "--join" : misplaced[0], options.part));
  }
  if (is_agent && !options.database.empty()) throw InputError("--database is not for the agent");
  if (is_agent && !agent.join_token) agent.join_token = platform::variable("MUSTER_TOKEN");
  if (options.interactive) {
    install_interactive(std::move(agent));
    return ExitCode::passed;
  }
  if (agent.display == "desktop") throw InputError("a service has no desktop", "use --interactive, or --display xvfb");

  const std::string name = service_name(options);
  const platform::Services services(root_of(options));
  const std::string data = platform::Services::data_folder(name).string();
  platform::Service service{.name = name,
                            .description = "Muster " + options.part,
                            .account = options.account.empty() ? name : options.account,
                            .arguments = {options.part, "--data", data},
                            .runs_tests = is_agent};
  const Strings& more = is_agent ? for_agent : for_controller;
  service.arguments.insert(service.arguments.end(), more.begin(), more.end());
  if (const std::string url = database_url(options.database); !is_agent && !url.empty())
    service.secrets["MUSTER_DATABASE"] = DatabaseUrl(url).secret_text();
  if (agent.join_token) {
    service.secrets["MUSTER_TOKEN"] = Token::parse(*agent.join_token).text();
  } else if (is_agent && !services.is_installed(name)) {
    throw InputError("the agent needs a token to join a controller",
                     "get one with `muster token create --role agent`, and pass it in MUSTER_TOKEN or --join");
  }
  for (const fs::path& file : services.install(service)) print_line("Wrote " + file.string());
  print_line(fmt::format("{} {} as {}, with its data in {}.", name, options.root.empty() ? "runs" : "will run",
                         service.account, data));
  if (!is_agent) {
    const std::string as_whom =
        platform::is_windows ? " as an administrator with:" : " with: sudo -u " + service.account;
    print_line(fmt::format("Make a token{} muster token create --role agent|user --data {}", as_whom, data));
  }
  return ExitCode::passed;
}

ExitCode uninstall_service(const ServiceOptions& options) {
  check_service(options);
  const std::string name = service_name(options);
  const bool removed = options.interactive ? fs::remove(platform::log_on_entry(name))
                                           : platform::Services(root_of(options)).uninstall(name);
  print_line(name + (removed ? " is uninstalled. Its data is kept." : " was not installed."));
  return ExitCode::passed;
}

/// Incomplete unless it is installed and, where that can be told, running.
ExitCode show_service(const ServiceOptions& options) {
  check_service(options);
  const std::string name = service_name(options);
  const platform::ServiceState state =
      options.interactive ? platform::log_on_state(name) : platform::Services(root_of(options)).state(name);
  print_line(fmt::format("{}: {}", name, state.description));
  return state.is_well ? ExitCode::passed : ExitCode::incomplete;
}

ServiceOptions& add_service_options(Command& command) {
  auto& options = command.own<ServiceOptions>();
  command.option("part", &options.part, "PART", "agent or controller").required().one_of({"agent", "controller"});
  command.flag("--interactive", options.interactive, "An agent on your desktop, started at log-on");
  command.option("--root", &options.root, "DIR", "Work on the system below this folder, and start nothing");
  return options;
}

void add_service_install(Command& service) {
  Command& command = service.add_command("install", "Install and start it");
  ServiceOptions& options = add_service_options(command);
  auto& agent = command.own<AgentOptions>();
  command.action = [&] { return install_service(options, agent); };
  command.option("--account", &options.account, "NAME", "Whom it runs as (muster-agent or muster-controller)");
  command.start_group("For an agent");
  add_agent_options(command, agent);
  command.start_group("For a controller");
  command.option("--listen", &options.listen, "HOST:PORT", "Where the controller listens");
  command.option("--advertise", &options.advertise, "HOST:PORT", "The address that its tokens carry");
  command.option("--database", &options.database, "URL", "The controller's PostgreSQL; or set MUSTER_DATABASE");
}

}  // namespace

void add_service_command(Command& muster) {
  Command& service = muster.add_command("service", "Start an agent or a controller with the machine");
  add_service_install(service);
  Command& uninstall = service.add_command("uninstall", "Stop and remove it, keeping its data");
  uninstall.action = [&options = add_service_options(uninstall)] { return uninstall_service(options); };
  Command& status = service.add_command("status", "Say whether it is installed and running");
  status.action = [&options = add_service_options(status)] { return show_service(options); };
}

}  // namespace muster::cli
