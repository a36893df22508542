#pragma once

// For the commands that call the controller's JSON API and print its answer.

#include <nlohmann/json.hpp>

#include "cli/command.h"
#include "client/connection.h"

namespace muster::cli {

/// `path` follows /api/v1/. Throws Error for a refusal.
nlohmann::json ask(client::Connection& connection, const std::string& method, const std::string& path,
                   const nlohmann::json& body = nullptr);

/// Which controller an administrator means.
struct AdminTarget {
  std::string data_folder;
  bool remote = false;
};

void add_admin_options(Command& command, AdminTarget& target);

/// Asks the controller's folder if that is given or is here, and otherwise the remembered controller.
nlohmann::json ask_as_admin(const AdminTarget& target, const std::string& method, const std::string& path,
                            const nlohmann::json& body = nullptr);

struct Listing {
  std::string project;
  Strings labels;
  std::uint32_t limit = 20;
  bool json = false;
  bool remote = false;
};

void add_listing_options(Command& command, Listing& listing);

nlohmann::json fetch_listing(client::Connection& connection, const std::string& path, const Listing& listing);

/// Prints a list from the API as it is, or as a table with one `row` for each item.
ExitCode print_listing(const nlohmann::json& items, const Listing& listing, Strings heading, const char* if_empty,
                       const std::function<Strings(const nlohmann::json&)>& row);

}  // namespace muster::cli
