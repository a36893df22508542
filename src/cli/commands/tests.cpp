
#include <nlohmann/json.hpp>

#include "cli/api_calls.h"
#include "cli/commands/commands.h"
#include "cli/shared_options.h"
#include "client/connection.h"
#include "client/repository.h"

namespace muster::cli {
namespace {

using nlohmann::json;

/// That of the current folder's repository. In a folder that is none and has had no run, that of all projects.
json fetch_ranking(const std::string& ranking, const Listing& listing) {
  client::Connection connection(listing.remote);
  const client::Repository here = client::repository_of(fs::current_path());
  connection.set_repository(here.name);
  if (!here.is_git && fetch_listing(connection, "tests/slow", {.limit = 1}).empty()) connection.set_repository({});
  return fetch_listing(connection, "tests/" + ranking, listing);
}

ExitCode rank_tests(const std::string& ranking, const Listing& listing) {
  return print_listing(
      fetch_ranking(ranking, listing), listing, {"EXPECTED", "RUNS", "FAILED", "FLAKY", "SOURCE", "TEST"},
      ranking == "flaky" ? "No test has passed only on a retry." : "No test has run yet.", [](const json& test) {
        const std::string configuration = test.at("configuration");
        return Strings{format_duration(test.at("duration_s")),
                       test.at("runs").dump(),
                       test.at("failures").dump(),
                       test.at("flakes").dump(),
                       test.at("source"),
                       test.at("name").get<std::string>() + (configuration.empty() ? "" : " [" + configuration + "]")};
      });
}

void make_ranking(Command& command) {
  auto& listing = command.own<Listing>();
  command.action = [&] { return rank_tests(command.name, listing); };
  add_listing_options(command, listing);
}

}  // namespace

void add_tests_command(Command& muster) {
  Command& tests = muster.add_command("tests", "What history says of tests");
  make_ranking(tests.add_command("flaky", "Those that most often pass only on a retry"));
  make_ranking(tests.add_command("slow", "The slowest"));
}

}  // namespace muster::cli
