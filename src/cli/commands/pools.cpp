#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "cli/api_calls.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/connection.h"
#include "model/plan/attributes.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

using nlohmann::json;

ExitCode list_pools(bool as_json) {
  client::Connection connection = client::Connection::remote();
  const json listed = ask(connection, "GET", "pools");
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

void make_list_of_pools(Command& command) {
  auto& as_json = command.own<bool>();
  command.action = [&] { return list_pools(as_json); };
  add_json_option(command, as_json);
}

}  // namespace

void add_pools_command(Command& muster) {
  Command& pools = muster.add_command("pools", "Show a controller's pools of cloud agents");
  make_list_of_pools(pools);
  make_list_of_pools(pools.add_command("list", "List the pools"));
}

}  // namespace muster::cli
