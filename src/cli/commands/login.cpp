#include <fmt/core.h>

#include <iostream>
#include <nlohmann/json.hpp>

#include "cli/api_calls.h"
#include "cli/commands/commands.h"
#include "client/connection.h"
#include "platform/files.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

using nlohmann::json;

ExitCode log_in(const std::string& token) {
  std::string text = token;
  if (text == "-") std::getline(std::cin, text);
  const Token parsed = Token::parse(text);
  client::Connection connection(parsed);
  const json me = ask(connection, "GET", "me");
  platform::write_private_file(client::login_file(), parsed.text() + "\n");
  print_line(fmt::format("Logged in to {} as {} ({}).", parsed.address, me.at("name").get<std::string>(),
                         me.at("role").get<std::string>()));
  return ExitCode::passed;
}

}  // namespace

void add_login_command(Command& muster) {
  Command& command = muster.add_command("login", "Remember a controller");
  auto& token = command.own<std::string>();
  command.action = [&] { return log_in(token); };
  command.option("token", &token, "TOKEN", "A user, viewer or admin token; - reads it from standard input").required();
}

}  // namespace muster::cli
