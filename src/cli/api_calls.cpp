#include "cli/api_calls.h"

#include <fmt/core.h>

#include "cli/shared_options.h"
#include "controller/controller.h"
#include "controller/failover/leadership.h"
#include "controller/settings_file.h"
#include "controller/storage/backup.h"
#include "model/plan/labels.h"
#include "platform/system.h"
#include "reports/console.h"

namespace muster::cli {

using nlohmann::json;

json ask(client::Connection& connection, const std::string& method, const std::string& path, const json& body) {
  return json::parse(
      connection.call(method, path, body.is_null() ? "" : body.dump(-1, ' ', false, json::error_handler_t::replace)));
}

json ask_as_admin(const AdminTarget& target, const std::string& method, const std::string& path, const json& body) {
  const fs::path folder = controller_folder(target.data_folder);
  const bool has_run = fs::exists(folder / lock_file) || fs::exists(folder / database_file);
  if (target.data_folder.empty() && (target.remote || platform::variable("MUSTER_TOKEN") || !has_run)) {
    if (!target.remote && !client::remembered_token()) {
      throw InputError("no controller has run from " + folder.string() + ", and there is no token for another",
                       "give the controller's --data folder, or `muster login` with an admin token");
    }
    client::Connection connection = client::Connection::remote();
    return ask(connection, method, path, body);
  }
  if (!has_run && !fs::exists(folder) && path + method != "tokensPOST")
    throw InputError("there is no folder " + folder.string());
  if (!has_run)
    print_error_text(
        fmt::format("note: no controller has run from {} yet, so its address is a guess unless you give --address",
                    folder.string()));
  const StoreLocation location = locate_store(folder, database_url());
  check_folder_suits_database(location);
  client::Connection connection(location);
  return ask(connection, method, path, body);
}

void add_admin_options(Command& command, AdminTarget& target) {
  command.option("--data", &target.data_folder, "DIR", "The controller's data folder");
  command.flag("--remote", target.remote, "Ask the controller, as an administrator").excludes({"--data"});
}

void add_listing_options(Command& command, Listing& listing) {
  add_remote_option(command, listing.remote);
  add_json_option(command, listing.json);
  command.option("--project", &listing.project, "NAME", "Only this project");
  add_limit_option(command, listing.limit);
}

json fetch_listing(client::Connection& connection, const std::string& path, const Listing& listing) {
  std::string target = fmt::format("{}?limit={}&project={}", path, listing.limit, percent_encode(listing.project));
  for (const auto& [name, value] : parse_labels(listing.labels))
    target += fmt::format("&label.{}={}", name, percent_encode(value));
  return json::parse(connection.call("GET", target));
}

ExitCode print_listing(const json& items, const Listing& listing, Strings heading, const char* if_empty,
                       const std::function<Strings(const json&)>& row) {
  std::vector<Strings> rows{std::move(heading)};
  for (const json& item : items) rows.push_back(row(item));
  if (listing.json) {
    print_line(items.dump(2, ' ', true));
  } else if (items.empty()) {
    print_line(if_empty);
  } else {
    print_table(rows);
  }
  return ExitCode::passed;
}

}  // namespace muster::cli
