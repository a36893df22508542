#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "controller/controller.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

using nlohmann::json;

struct NewToken {
  std::string role;
  std::string name;
  std::string project;
  std::string address;
};

ExitCode create_token(const AdminTarget& target, const NewToken& options) {
  role_named(options.role);
  json body{{"role", options.role}, {"name", options.name}, {"project", options.project}};
  if (!options.address.empty()) body["address"] = options.address;
  print_line(ask_as_admin(target, "POST", "tokens", body).at("token").get<std::string>());
  return ExitCode::passed;
}

ExitCode list_tokens(const AdminTarget& target, bool as_json) {
  const json tokens = ask_as_admin(target, "GET", "tokens");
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

ExitCode revoke_token(const AdminTarget& target, const std::string& name) {
  const json which = name.starts_with("muster:") ? json{{"secret", Token::parse(name).secret}} : json{{"name", name}};
  for (const json& token : ask_as_admin(target, "POST", "tokens/revoke", which)) {
    print_line(fmt::format("Revoked token {} ({}).", token.at("id").dump(), token.at("name").get<std::string>()));
  }
  return ExitCode::passed;
}

void add_token_create(Command& token) {
  Command& command = token.add_command("create", "Print a new token");
  auto& target = command.own<AdminTarget>();
  auto& options = command.own<NewToken>();
  command.action = [&] { return create_token(target, options); };
  command.option("--role", &options.role, "ROLE", "agent, user, viewer or admin").required();
  command.option("--name", &options.name, "NAME", "Whom it is for");
  command.option("--project", &options.project, "NAME", "Limit it to one project");
  command.option("--address", &options.address, "HOST:PORT", "How its holder reaches the controller");
  add_admin_options(command, target);
}

void add_token_list(Command& token) {
  Command& command = token.add_command("list", "List the tokens");
  auto& target = command.own<AdminTarget>();
  auto& as_json = command.own<bool>();
  command.action = [&] { return list_tokens(target, as_json); };
  add_json_option(command, as_json);
  add_admin_options(command, target);
}

void add_token_revoke(Command& token) {
  Command& command = token.add_command("revoke", "Revoke a token");
  auto& target = command.own<AdminTarget>();
  auto& name = command.own<std::string>();
  command.action = [&] { return revoke_token(target, name); };
  command.option("token", &name, "TOKEN", "Its id, its name or the token itself").required();
  add_admin_options(command, target);
}

}  // namespace

void add_token_command(Command& muster) {
  Command& token = muster.add_command("token", "Manage a controller's tokens");
  add_token_create(token);
  add_token_list(token);
  add_token_revoke(token);
}

}  // namespace muster::cli
