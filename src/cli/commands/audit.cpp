#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

using nlohmann::json;

ExitCode list_actions(const AdminTarget& target, const Listing& listing) {
  const json actions = ask_as_admin(target, "GET", fmt::format("audit?limit={}", listing.limit));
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

}  // namespace

void add_audit_command(Command& muster) {
  Command& command = muster.add_command("audit", "Show a controller's log of administrative actions");
  auto& target = command.own<AdminTarget>();
  auto& listing = command.own<Listing>();
  command.action = [&] { return list_actions(target, listing); };
  add_json_option(command, listing.json);
  add_limit_option(command, listing.limit);
  add_admin_options(command, target);
}

}  // namespace muster::cli
