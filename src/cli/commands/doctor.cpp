// `muster doctor` takes the steps of a connection one at a time, and explains the first that fails.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <string>

#include "agent/connection/identity.h"
#include "base/error.h"
#include "base/version.h"
#include "cli/commands/commands.h"
#include "client/connection.h"
#include "net/dial_step.h"
#include "platform/system.h"
#include "protocol/versions.h"
#include "protocol/wire.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

using net::DialStep;
using nlohmann::json;

constexpr Seconds tolerated_clock_error_s = 30;

void report(std::string_view verdict, std::string_view check, const std::string& finding,
            const std::string& remedy = {}) {
  print_line(fmt::format("{:<7} {:<12} {}", verdict, check, finding));
  if (!remedy.empty()) print_line(fmt::format("{:<20} {}", "", remedy));
}

std::pair<Token, std::string> token_to_try(const std::string& given, const std::string& agent_folder) {
  if (!given.empty()) return {Token::parse(given), "the command line"};
  if (const std::optional<Token> token = agent_folder.empty() ? client::remembered_token() : std::nullopt) {
    return {*token, platform::variable("MUSTER_TOKEN") ? "MUSTER_TOKEN" : client::login_file().string()};
  }
  const fs::path folder = agent_folder.empty() ? platform::muster_home() / "agent" : fs::path(agent_folder);
  if (const std::optional<Identity> agent = saved_identity(folder)) return {agent->credential, folder.string()};
  throw InputError(agent_folder.empty() ? "there is no token to try" : "no agent has joined from " + agent_folder,
                   "give a token, set MUSTER_TOKEN, or name an agent's folder with --data");
}

ExitCode check_connection(const net::Endpoint& endpoint) {
  const std::optional<net::DialFailure> failure = net::try_dialling(endpoint);
  const auto failed_at = [&](DialStep step) { return failure && failure->step == step; };
  const auto& [host, port] = endpoint.address;
  if (failed_at(DialStep::name)) {
    report("FAILED", "name", fmt::format("this machine cannot find {}: {}", host, failure->cause),
           "Get a token with an address that works here: `muster token create --address HOST:PORT`.");
    return ExitCode::incomplete;
  }
  report("ok", "name", host + " has an address");
  if (failed_at(DialStep::port)) {
    report("FAILED", "port", fmt::format("{}: {}", port, failure->timed_out ? "no answer in time" : failure->cause),
           failure->timed_out
               ? "Check that the machine is up, and that no firewall drops this port."
               : "Start `muster controller` there, with a --listen address that this machine can reach.");
    return ExitCode::incomplete;
  }
  report("ok", "port", fmt::format("{} accepts connections", port));
  if (failed_at(DialStep::tls)) {
    report("FAILED", "certificate", "none came: " + (failure->timed_out ? "no answer in time" : failure->cause),
           "Another program may have that port, or the controller is frozen. Check its log.");
    return ExitCode::incomplete;
  }
  const bool is_proxy = endpoint.fingerprint.empty();
  if (failed_at(DialStep::certificate) && is_proxy) {
    report("FAILED", "certificate", "this machine does not trust the proxy's",
           "It must be for that name, in date, and from an authority of this machine's or of SSL_CERT_FILE.");
    return ExitCode::bad_input;
  }
  if (failed_at(DialStep::certificate)) {
    report("FAILED", "certificate", "it is not from the authority that the token names",
           "The controller has a new data folder, or a proxy intercepts TLS. Get a new token, or bypass the proxy.");
    return ExitCode::bad_input;
  }
  report("ok", "certificate",
         is_proxy ? "this machine trusts the proxy's" : "it is from the authority that the token names");
  return ExitCode::passed;
}

/// The controller read its clock at some moment between `asked_at` and now.
void check_clock(Seconds theirs, Seconds asked_at) {
  const Seconds ahead_s = std::clamp(theirs, asked_at, std::max(asked_at, unix_now())) - theirs;
  if (std::abs(ahead_s) <= tolerated_clock_error_s) {
    report("ok", "clock", "it agrees with the controller's");
    return;
  }
  report("warning", "clock",
         fmt::format("it is {} {} the controller's", format_duration(std::abs(ahead_s)),
                     ahead_s > 0 ? "ahead of" : "behind"),
         "Runs work, but the times in reports will not line up. Turn on time synchronisation on both machines.");
}

ExitCode check_version(const json& about) {
  const std::string finding =
      fmt::format("{} here, {} on the controller", version(), about.at("version").get<std::string>());
  const std::uint64_t newest = about.at("protocol");
  if (protocol_mismatch(own_protocols, {about.value("oldest_protocol", newest), newest})) {
    report("FAILED", "version", finding + "; they have no protocol in common",
           newest > own_protocols.newest ? "Upgrade Muster on this machine." : "Upgrade the controller.");
    return ExitCode::bad_input;
  }
  report("ok", "version", finding);
  return ExitCode::passed;
}

/// Nothing for a standby, which can say no more than that.
std::optional<ExitCode> check_controller(const net::Endpoint& endpoint) {
  if (const ExitCode code = check_connection(endpoint); code != ExitCode::passed) return code;

  const Seconds asked_at = unix_now();
  json about;
  try {
    about = json::parse(net::http_client(endpoint)->call("GET", "/api/v1/about"));
  } catch (const net::StandingBy&) {
    report("ok", "role", "it is a standby");
    return std::nullopt;
  } catch (const net::Paused& error) {
    report("FAILED", "database", error.what(), error.hint());
    return error.code();
  } catch (const Error& error) {
    report("FAILED", "token", error.what(), error.hint());
    return error.code();
  }
  const json& caller = about.at("caller");
  const std::string project = caller.at("project");
  report("ok", "token",
         fmt::format("it is {}, with the role {}{}", caller.at("name").get<std::string>(),
                     caller.at("role").get<std::string>(), project.empty() ? "" : " in the project " + project));
  check_clock(about.at("time"), asked_at);
  return check_version(about);
}

/// With neither a token nor an agent's folder, it tries the token that other commands would use.
ExitCode diagnose(const std::string& given_token, const std::string& agent_folder) {
  const auto [token, source] = token_to_try(given_token, agent_folder);
  const net::Controllers controllers = controllers_of(token);
  std::optional<ExitCode> best;
  for (const net::Endpoint& endpoint : controllers.endpoints()) {
    print_line(fmt::format("Trying {} with the token from {}", endpoint.address.text(), source));
    if (const std::optional<ExitCode> code = check_controller(endpoint)) best = std::min(*code, best.value_or(*code));
  }
  if (!best) {
    report("FAILED", "leader", "the token has no address but those of standbys",
           "Try again in a moment, or get a new token, which carries the leader's address too.");
  }
  return best.value_or(ExitCode::incomplete);
}

}  // namespace

void add_doctor_command(Command& muster) {
  Command& command = muster.add_command("doctor", "Find out why a controller cannot be reached");
  auto& token = command.own<std::string>();
  auto& agent_folder = command.own<std::string>();
  command.action = [&] { return diagnose(token, agent_folder); };
  command.option("token", &token, "TOKEN", "The token to try (MUSTER_TOKEN, or that of `muster login`)");
  command.option("--data", &agent_folder, "DIR", "Try the credential of the agent in this folder").excludes({"token"});
}

}  // namespace muster::cli
