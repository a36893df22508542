#include "controller/api/api.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/log.h"
#include "controller/pools.h"
#include "net/url.h"
#include "protocol/versions.h"

namespace muster {
namespace {

constexpr std::string_view prefix = "/api/v1/";

// With a hook's longest time, this is within a client's patience.
constexpr Seconds longest_wait_for_a_worker_s = 25;

TokenRecord token_for(Services& services, const std::string& secret) {
  const std::string remedy = "an administrator makes one with `muster token create`";
  if (secret.empty()) throw Refusal(401, "this controller needs a token", remedy);
  if (const std::optional<std::string> agent = services.pools->holder_of(secret))
    return {.role = TokenRole::agent, .name = *agent};
  const std::optional<TokenRecord> token = services.reader.find_token(secret);
  if (!token) throw Refusal(401, "this controller does not know the token", remedy);
  if (token->revoked && token->role == TokenRole::enrolled) {
    throw Refusal(401, "this agent was removed from the lab, or replaced, and its credential revoked",
                  "join again with `muster agent --rejoin --join TOKEN`");
  }
  if (token->revoked) throw Refusal(401, "the token has been revoked", remedy);
  return *token;
}

/// The token is looked up first, so that nobody can lock out a valid one by failing from the same address.
TokenRecord authenticate(Services& services, const net::Request& head) {
  try {
    return token_for(services, head.secret);
  } catch (const Refusal& refusal) {
    if (head.secret.empty()) throw;
    const std::size_t failures = services.failed_logins.add(head.peer, steady_now());
    const std::string excess = fmt::format("over {} failed log-ins in a minute", FailedLogins::most_in_a_minute);
    if (failures <= FailedLogins::most_in_a_minute) {
      log_warning(fmt::format("refused {}: {}", head.peer, refusal.what()));
      throw;
    }
    if (failures == FailedLogins::most_in_a_minute + 1) log_warning(fmt::format("{} has had {}", head.peer, excess));
    throw Refusal(429, "the token is not valid, and this address has had " + excess, "valid tokens still work");
  }
}

net::Loop& workers_of(Services& services, WorkerPool worker_pool) {
  if (worker_pool == WorkerPool::quick) return services.workers;
  return worker_pool == WorkerPool::files ? *services.file_workers : *services.submission_workers;
}

void authorise(const TokenRecord& caller, const std::vector<TokenRole>& roles) {
  if (std::ranges::count(roles, caller.role) > 0) return;
  Strings names;
  for (const TokenRole role : roles) {
    if (role != TokenRole::enrolled || roles.size() == 1) names.emplace_back(name_of(role));
  }
  throw Refusal(
      403, fmt::format("the token's role is {}, and this needs the role {}", name_of(caller.role), join(names, " or ")),
      fmt::format("use a token from `muster token create --role {}`", names.front()));
}

bool matches(const std::string& pattern, const Strings& parts, std::string& item) {
  const Strings wanted = split(pattern, '/');
  if (wanted.size() != parts.size()) return false;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    if (wanted[index] == "*") {
      item = parts[index];
    } else if (wanted[index] != parts[index]) {
      return false;
    }
  }
  return true;
}

const std::vector<Route>& routes() {
  static const std::vector<Route> all = [] {
    std::vector<Route> joined;
    for (const auto part : {run_routes, lab_routes, file_routes, record_routes, dashboard_routes, figure_routes,
                            precedent_routes, quarantine_routes})
      std::ranges::move(part(), std::back_inserter(joined));
    return joined;
  }();
  return all;
}

/// A caller that states no protocol, such as a script, gets the newest. An agent is told to try again, and so waits.
void check_protocols(const Call& call, bool is_agent) {
  const std::uint64_t newest = call.number("protocol", own_protocols.newest);
  if (const auto mismatch = protocol_mismatch({call.number("oldest_protocol", newest), newest}, own_protocols))
    throw Refusal(is_agent ? 503 : 400, *mismatch, "`muster doctor` shows both versions");
}

net::Admission route(Services& services, const net::Request& head, const TokenRecord* trusted) {
  Call call{.caller = trusted != nullptr ? *trusted : authenticate(services, head), .peer = head.peer};
  net::Target target = net::Target::parse(head.target);
  call.query = std::move(target.query);
  const Strings parts = head.target.starts_with(prefix) && target.segments.size() > 2
                            ? Strings(target.segments.begin() + 2, target.segments.end())
                            : Strings();
  const std::string path = join(parts, "/");
  check_protocols(call, path == "link");
  if (path == "link") {
    authorise(call.caller, {TokenRole::enrolled});
    services.hub.expect(call.caller.name, call.query["instance"]);
    return {
        .with_link = [&services, name = call.caller.name](auto link) { services.hub.attach(name, std::move(link)); }};
  }

  const auto found = std::ranges::find_if(routes(), [&](const Route& candidate) {
    return candidate.method == head.method && matches(candidate.path, parts, call.item);
  });
  if (found == routes().end()) throw Refusal(404, "the controller has no such API call");
  authorise(call.caller, found->roles);
  const auto with_body = [&services, call, &chosen = *found](std::string body, net::Respond respond) mutable {
    call.body = std::move(body);
    call.respond = std::move(respond);
    const Seconds give_up_at = steady_now() + longest_wait_for_a_worker_s;
    workers_of(services, chosen.worker_pool).post([&services, &chosen, give_up_at, call = std::move(call)]() mutable {
      answer_errors(call.respond, [&] {
        if (!services.private_lab && steady_now() > give_up_at) throw Error("the controller is too busy", "try again");
        chosen.handle(services, call);
      });
    });
  };
  return {.with_body = with_body, .most_body_bytes = found->most_body_bytes};
}

}  // namespace

std::uint64_t Call::number(const std::string& name, std::uint64_t otherwise) const {
  const auto given = query.find(name);
  if (given == query.end()) return otherwise;
  const std::optional<double> value = parse_number(given->second);
  if (!value || *value < 0 || *value > 1e15) throw InputError(name + " must be a whole number");
  return static_cast<std::uint64_t>(*value);
}

std::string Call::project(const std::string& asked) const {
  if (caller.project.empty()) return asked;
  if (!asked.empty() && asked != caller.project) {
    throw Refusal(403, fmt::format("the token is limited to the project \"{}\"", caller.project));
  }
  return caller.project;
}

std::string Call::project_to_run_in(const std::string& asked) const {
  std::string chosen = project(asked);
  if (!chosen.empty()) return chosen;
  const auto repository = query.find("repository");
  return repository == query.end() || repository->second.empty() ? default_project : repository->second;
}

void record_action(Services& services, const Call& call, const std::string& action) {
  log_info(fmt::format("{} {}", call.caller.name, action));
  // Names need not be unique.
  const std::string actor =
      call.caller.id == 0 ? call.caller.name : fmt::format("{} (token {})", call.caller.name, call.caller.id);
  services.writer.add_action({unix_now(), actor, call.peer, action});
}

void answer_errors(const net::Respond& respond, const std::function<void()>& task) {
  try {
    task();
  } catch (const Refusal& refusal) {
    respond(net::error_response(refusal.status(), refusal.what(), refusal.hint()));
  } catch (const Outage&) {
    respond(net::paused_response());  // The cause is for the log: this caller's token may not have been checked.
  } catch (const Error& error) {
    respond(net::error_response(error.code() == ExitCode::bad_input ? 400 : 503, error.what(), error.hint()));
  } catch (const nlohmann::json::exception& error) {
    respond(net::error_response(400, error.what()));
  } catch (const std::exception& error) {
    log_warning(error.what());
    respond(net::error_response(500, error.what()));
  }
}

net::Admission admit(Services& services, const net::Request& head, const TokenRecord* trusted) {
  net::Admission admission;
  answer_errors([&](net::Response refusal) { admission.reply = std::move(refusal); },
                [&] { admission = route(services, head, trusted); });
  return admission;
}

}  // namespace muster
