#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/api_calls.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/connection.h"
#include "controller/hub/agent_record.h"
#include "model/plan/attributes.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

using nlohmann::json;

json ask_about_agent(const std::string& method, const std::string& name, const std::string& action = {},
                     const json& body = nullptr) {
  client::Connection connection = client::Connection::remote();
  return ask(connection, method, "agents/" + percent_encode(name) + action, body);
}

std::string slots_of(const json& agent) {
  return fmt::format("{}/{}", agent.at("busy_slots").dump(), agent.at("slots").dump());
}

void print_agent(const json& agent) {
  std::vector<Strings> rows{{agent.at("name"), agent.at("state")},
                            {"slots in use", slots_of(agent)},
                            {"weight", agent.at("weight").dump()},
                            {"speed", fmt::format("{:.2f} times history", agent.at("speed").get<double>())},
                            {"attributes", ""}};
  for (const auto& item : agent.at("attributes").items())
    rows.push_back({"  " + item.key(), join(item.value().get<Strings>(), ", ")});
  print_table(rows);
}

ExitCode list_agents(bool as_json) {
  client::Connection connection = client::Connection::remote();
  const json agents = ask(connection, "GET", "agents");
  std::vector<Strings> rows{{"NAME", "STATE", "SLOTS", "WEIGHT", "ATTRIBUTES"}};
  for (const json& agent : agents) {
    Strings attributes;
    for (const auto& item : agent.at("attributes").items()) {
      if (item.key() != "name" && item.key() != "runners" && item.key() != "version") {
        attributes.push_back(describe_attribute(item.key(), item.value().get<Strings>()));
      }
    }
    rows.push_back(
        {agent.at("name"), agent.at("state"), slots_of(agent), agent.at("weight").dump(), join(attributes, " ")});
  }
  if (as_json) {
    print_line(agents.dump(2, ' ', true));
  } else if (agents.empty()) {
    print_line(
        "No agent has joined. Make a token with `muster token create --role agent`, and run `muster agent --join "
        "TOKEN`.");
  } else {
    print_table(rows);
  }
  return ExitCode::passed;
}

ExitCode show_agent(const std::string& name, bool as_json) {
  const json agent = ask_about_agent("GET", name);
  if (as_json) {
    print_line(agent.dump(2, ' ', true));
  } else {
    print_agent(agent);
  }
  return ExitCode::passed;
}

ExitCode change_agent(const std::string& name, const AgentChange& change) {
  json body = json::object();
  if (!change.set.empty()) body["set"] = change.set;
  if (!change.add.empty()) body["add"] = change.add;
  if (!change.remove.empty()) body["remove"] = change.remove;
  if (change.slots) body["slots"] = *change.slots;
  if (change.weight) body["weight"] = *change.weight;
  if (change.offline) body["offline"] = *change.offline;
  if (body.empty())
    throw InputError("nothing to change", "give attributes such as gpu=yes, or --unset, --weight or --slots");
  const json agent = ask_about_agent("PATCH", name, "", body);
  if (!change.offline) {
    print_agent(agent);
  } else {
    const bool draining = *change.offline && agent.at("busy_slots") != 0;
    print_line(fmt::format("{} is {}{}.", name, agent.at("state").get<std::string>(),
                           draining ? ", and is finishing the tests that it has" : ""));
  }
  return ExitCode::passed;
}

ExitCode restart_agent(const std::string& name) {
  ask_about_agent("POST", name, "/restart");
  print_line(name + " restarts once the runs that it is working on have ended.");
  return ExitCode::passed;
}

ExitCode remove_agent(const std::string& name) {
  ask_about_agent("DELETE", name);
  print_line(name + " is removed.");
  return ExitCode::passed;
}

void make_list_of_agents(Command& command) {
  auto& as_json = command.own<bool>();
  command.action = [&] { return list_agents(as_json); };
  add_json_option(command, as_json);
}

const std::string& add_agent_argument(Command& command) {
  auto& name = command.own<std::string>();
  command.option("agent", &name, "NAME", "The agent's name").required();
  return name;
}

void make_agent_action(Command& command, ExitCode (*action)(const std::string& name)) {
  command.action = [action, &name = add_agent_argument(command)] { return action(name); };
}

void add_agents_show(Command& agents) {
  Command& command = agents.add_command("show", "Show an agent");
  const std::string& name = add_agent_argument(command);
  auto& as_json = command.own<bool>();
  command.action = [&] { return show_agent(name, as_json); };
  add_json_option(command, as_json);
}

void add_agents_set(Command& agents) {
  Command& command = agents.add_command("set", "Change an agent at once");
  const std::string& name = add_agent_argument(command);
  auto& change = command.own<AgentChange>();
  command.action = [&] { return change_agent(name, change); };
  command.option("attributes,--attr", &change.set, "K=V...", "Set attributes, replacing the values of their names");
  command.option("--add", &change.add, "K=V", "Add a value to an attribute");
  command.option("--unset", &change.remove, "K[=V]", "Remove an attribute, or one of its values");
  command.option("--weight", &change.weight, "W", "Its share of fixed slices");
  command.option("--slots", &change.slots, "N", "Tests at once");
}

}  // namespace

void add_agents_command(Command& muster) {
  Command& agents = muster.add_command("agents", "Manage a controller's agents");
  make_list_of_agents(agents);
  make_list_of_agents(agents.add_command("list", "List the agents"));
  add_agents_show(agents);
  add_agents_set(agents);
  make_agent_action(agents.add_command("offline", "Give it no more work"),
                    [](const std::string& name) { return change_agent(name, {.offline = true}); });
  make_agent_action(agents.add_command("online", "Give it work again"),
                    [](const std::string& name) { return change_agent(name, {.offline = false}); });
  make_agent_action(agents.add_command("restart", "Restart it once its work is done"), restart_agent);
  make_agent_action(agents.add_command("remove", "Remove one that is offline or disconnected"), remove_agent);
}

}  // namespace muster::cli
