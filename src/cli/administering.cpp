// The commands for tokens, agents and pools.

#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/commands.h"
#include "cli/controller_file.h"
#include "cli/lab.h"
#include "cli/output.h"
#include "cli/upkeep_commands.h"
#include "controller/controller.h"
#include "controller/failover/leadership.h"
#include "controller/storage/backup.h"
#include "platform/files.h"
#include "platform/system.h"

namespace muster::cli {
namespace {

using nlohmann::json;

json ask(Lab& lab, const std::string& method, const std::string& path, const json& body = nullptr) {
  return json::parse(
      lab.call(method, path, body.is_null() ? "" : body.dump(-1, ' ', false, json::error_handler_t::replace)));
}

/// The controller's folder if that is given or is here, and otherwise the remembered controller.
json ask_about_tokens(const TokenOptions& options, const std::string& method, const std::string& path,
                      const json& body = nullptr) {
  const fs::path folder = controller_folder(options.data_folder);
  const bool has_run = fs::exists(folder / lock_file) || fs::exists(folder / database_file);
  if (options.data_folder.empty() && (options.remote || platform::variable("MUSTER_TOKEN") || !has_run)) {
    if (!options.remote && !remembered_token()) {
      throw InputError("no controller has run from " + folder.string() + ", and there is no token for another",
                       "give the controller's --data folder, or `muster login` with an admin token");
    }
    Lab lab(true);
    return ask(lab, method, path, body);
  }
  if (!has_run && !fs::exists(folder) && path + method != "tokensPOST")
    throw InputError("there is no folder " + folder.string());
  if (!has_run)
    print_error_text(
        fmt::format("note: no controller has run from {} yet, so its address is a guess unless you give --address",
                    folder.string()));
  const StoreLocation location = locate_store(folder, database_url());
  check_folder_suits_database(location);
  Lab lab(location);
  return ask(lab, method, path, body);
}

json ask_about_agent(const std::string& method, const std::string& name, const std::string& action = {},
                     const json& body = nullptr) {
  Lab lab(true);
  return ask(lab, method, "agents/" + percent_encode(name) + action, body);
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

}  // namespace

ExitCode create_token(const TokenOptions& options) {
  role_named(options.role);
  json body{{"role", options.role}, {"name", options.name}, {"project", options.project}};
  if (!options.address.empty()) body["address"] = options.address;
  print_line(ask_about_tokens(options, "POST", "tokens", body).at("token").get<std::string>());
  return ExitCode::passed;
}

ExitCode list_tokens(const TokenOptions& options, bool as_json) {
  const json tokens = ask_about_tokens(options, "GET", "tokens");
  std::vector<Strings> rows{{"ID", "ROLE", "NAME", "PROJECT", "CREATED", "STATE"}};
  for (const json& token : tokens) {
    rows.push_back({token.at("id").dump(), token.at("role"), token.at("name"), token.at("project"),
                    token.at("created_at").get<std::string>().substr(0, 10),
                    token.at("revoked").get<bool>() ? "revoked" : "valid"});
  }
  if (as_json) {
    print_line(tokens.dump(2, ' ', true));
  } else {
    print_table(rows);
  }
  return ExitCode::passed;
}

ExitCode revoke_token(const TokenOptions& options) {
  const json which = options.name.starts_with("muster:") ? json{{"secret", Token::parse(options.name).secret}}
                                                         : json{{"name", options.name}};
  for (const json& token : ask_about_tokens(options, "POST", "tokens/revoke", which)) {
    print_line(fmt::format("Revoked token {} ({}).", token.at("id").dump(), token.at("name").get<std::string>()));
  }
  return ExitCode::passed;
}

ExitCode list_actions(const TokenOptions& options, const Listing& listing) {
  const json actions = ask_about_tokens(options, "GET", fmt::format("audit?limit={}", listing.limit));
  std::vector<Strings> rows{{"TIME (UTC)", "WHO", "FROM", "ACTION"}};
  for (const json& action : actions) {
    const std::string address = action.at("address");
    rows.push_back({replace_all(action.at("time").get<std::string>().substr(0, 19), "T", " "), action.at("actor"),
                    address.empty() ? "data folder" : address, action.at("action")});
  }
  if (listing.json) {
    print_line(actions.dump(2, ' ', true));
  } else {
    print_table(rows);
  }
  return ExitCode::passed;
}

ExitCode back_up_controller(const std::string& data_folder, const std::string& destination) {
  back_up(locate_store(controller_folder(data_folder), database_url()), destination);
  print_line(fmt::format("Backed up to {}. It holds the lab's private key, so keep it private.", destination));
  print_line("To restore, copy it to where the data should live, and start `muster controller --data` there.");
  return ExitCode::passed;
}

ExitCode copy_controller_store(const std::string& data_folder, const std::string& database) {
  const fs::path folder = controller_folder(data_folder);
  if (database_url(database).empty())
    throw InputError("there is no database to copy to", "give --database URL, or set MUSTER_DATABASE");
  const DatabaseUrl url(database_url(database));
  if (!fs::exists(folder / sqlite_file))
    throw InputError("there is no SQLite store in " + folder.string(), "give the controller's folder with --data");
  const platform::Handle lock = claim_folder(folder);
  const std::uint64_t rows = copy_to_database(folder, url);
  fs::remove(folder / leader_file);  // Of any database that it used before.
  print_line(fmt::format("Copied {} to {}, which this data folder now uses.", counted(rows, "row"), url.name()));
  print_line(fmt::format("The old store is {}; remove it when you no longer want it.",
                         (folder / copied_sqlite_file).string()));
  return ExitCode::passed;
}

ExitCode log_in(const std::string& token) {
  std::string text = token;
  if (text == "-") std::getline(std::cin, text);
  const Token parsed = Token::parse(text);
  Lab lab(parsed);
  const json me = ask(lab, "GET", "me");
  platform::write_private_file(login_file(), parsed.text() + "\n");
  print_line(fmt::format("Logged in to {} as {} ({}).", parsed.address, me.at("name").get<std::string>(),
                         me.at("role").get<std::string>()));
  return ExitCode::passed;
}

ExitCode log_out() {
  print_line(fs::remove(login_file()) ? "Logged out." : "You were not logged in.");
  return ExitCode::passed;
}

ExitCode list_agents(bool as_json) {
  Lab lab(true);
  const json agents = ask(lab, "GET", "agents");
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

ExitCode list_pools(bool as_json) {
  Lab lab(true);
  const json listed = ask(lab, "GET", "pools");
  if (as_json || listed.empty()) {
    print_line(as_json ? listed.dump(2, ' ', true) : "This lab has no pools. Add a [[pool]] to its controller.toml.");
    return ExitCode::passed;
  }
  std::vector<Strings> rows{
      {"NAME", "ENGINE", "STATE", "AGENTS", "STARTING", "DESIRED", "LIMITS", "SLOTS", "ATTRIBUTES"}};
  Strings reasons;
  for (const json& pool : listed) {
    Strings attributes;
    for (const auto& item : pool.at("attributes").items()) {
      if (item.key() != "pool") attributes.push_back(describe_attribute(item.key(), item.value().get<Strings>()));
    }
    rows.push_back({pool.at("name"), pool.at("engine"), pool.at("state"), pool.at("agents").dump(),
                    pool.at("starting").dump(), pool.at("desired").dump(),
                    fmt::format("{}-{}", pool.at("min").dump(), pool.at("max").dump()), pool.at("slots").dump(),
                    join(attributes, " ")});
    if (const std::string reason = pool.at("reason"); !reason.empty())
      reasons.push_back(printable_line(fmt::format("{}: {}", rows.back().front(), reason)));
  }
  print_table(rows);
  if (!reasons.empty()) print_line("\n" + join(reasons, "\n"));
  return ExitCode::passed;
}

}  // namespace muster::cli
