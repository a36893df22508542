// The API for agents, pools and tokens.

#include <fmt/core.h>

#include <utility>

#include "base/version.h"
#include "controller/api/api.h"
#include "controller/api/json.h"
#include "controller/controller.h"
#include "controller/pools.h"
#include "model/plan/features.h"
#include "platform/system.h"
#include "protocol/versions.h"

namespace muster {
namespace {

constexpr std::size_t longest_label = 200;

template <class Value>
std::optional<Value> optional_member(const Json& object, const char* key) {
  return object.contains(key) ? std::optional(object[key].get<Value>()) : std::nullopt;
}

/// A number that does not fit becomes one that no setting takes, so that the refusal names the range.
std::optional<std::uint32_t> optional_count(const Json& object, const char* key) {
  if (!object.contains(key)) return std::nullopt;
  if (!object[key].is_number_integer()) throw InputError(fmt::format("{} must be a whole number", key));
  const auto count = object[key].get<std::int64_t>();
  return std::in_range<std::uint32_t>(count) ? static_cast<std::uint32_t>(count) : 0;
}

void who_am_i(Services& services, Call& call) {
  Json me = json_of(call.caller);
  me["local"] = services.private_lab;
  me["url"] = services.private_lab
                  ? Json()
                  : Json("https://" + split(token_without_secret(services, {}).address, ',').front() + "/");
  call.respond({200, dump(me)});
}

/// For `muster doctor` and for agents, which must get an answer whatever their versions.
void about(Services& /*services*/, Call& call) {
  const Json facts{{"caller", json_of(call.caller)},   {"version", version()},
                   {"protocol", own_protocols.newest}, {"oldest_protocol", own_protocols.oldest},
                   {"features", own_features()},       {"time", unix_now()}};
  call.respond({200, dump(facts)});
}

void list_actions(Services& services, Call& call) {
  Json actions = Json::array();
  for (const ActionRecord& action : services.reader.actions(call.number("limit", 20))) {
    actions.push_back({{"time", format_timestamp(action.done_at)},
                       {"actor", action.actor},
                       {"address", action.address},
                       {"action", action.action}});
  }
  call.respond({200, dump(actions)});
}

void create_token(Services& services, Call& call) {
  const Json asked = parse_object(call.body, {"role", "name", "project", "address"});
  const TokenRecord token{.role = role_named(asked.value("role", "")),
                          .name = asked.value("name", ""),
                          .project = asked.value("project", "")};
  if (!token.project.empty() && token.role != TokenRole::user && token.role != TokenRole::viewer) {
    throw InputError("only a user's or a viewer's token can be limited to a project");
  }
  if (token.name.size() > longest_label || token.project.size() > longest_label) {
    throw InputError(fmt::format("a token's name and project have at most {} bytes", longest_label));
  }
  Token made = token_without_secret(services, asked.value("address", ""));
  made.secret = services.writer.add_token(token);
  const TokenRecord added = services.reader.find_token(made.secret).value_or(token);
  record_action(services, call,
                fmt::format("created token {} ({}) with the role {}{}", added.id, added.name, name_of(token.role),
                            token.project.empty() ? "" : " in the project " + token.project));
  call.respond({200, dump({{"token", made.text()}})});
}

void list_tokens(Services& services, Call& call) {
  Json tokens = Json::array();
  for (const TokenRecord& token : services.reader.tokens()) tokens.push_back(json_of(token));
  call.respond({200, dump(tokens)});
}

void revoke_tokens(Services& services, Call& call) {
  const Json asked = parse_object(call.body, {"name", "secret"});
  const std::string name = asked.value("name", "");
  const std::optional<TokenRecord> by_secret = services.reader.find_token(asked.value("secret", ""));
  Json revoked = Json::array();
  for (const TokenRecord& token : services.reader.tokens()) {
    if (by_secret ? token.id != by_secret->id : token.name != name && std::to_string(token.id) != name) continue;
    services.writer.revoke_token(token.id);
    record_action(services, call, fmt::format("revoked token {} ({})", token.id, token.name));
    revoked.push_back(json_of(token));
  }
  if (revoked.empty()) throw Refusal(404, "there is no such token", "`muster token list` shows their ids and names");
  call.respond({200, dump(revoked)});
}

void enrol(Services& services, Call& call) {
  const Json asked = parse_object(call.body, {"name", "exact", "pool"});
  const bool is_stored_token = call.caller.id != 0;
  const AgentPool* pool = nullptr;
  std::string name = asked.value("name", "");
  if (!is_stored_token) {
    name = call.caller.name;
    pool = &services.pools->pool_of(name);
  } else if (asked.contains("pool")) {
    pool = &services.pools->external_pool(asked["pool"].get<std::string>());
    name = new_name_in(*pool);
  }
  name = services.hub.enrol(name, pool != nullptr || asked.value("exact", true), pool);
  services.writer.revoke_agent_credentials(name);
  const std::string secret = services.writer.add_token({.role = TokenRole::enrolled, .name = name});
  // What a controller starts by itself is no administrative action, and would swamp the log of those.
  if (is_stored_token) record_action(services, call, "enrolled the agent " + name);
  Json given{{"name", name}, {"secret", secret}};
  if (pool != nullptr) given["slots"] = pool->slots;
  call.respond({200, dump(given)});
}

void list_agents(Services& services, Call& call) {
  std::map<std::string, Json> running;
  for (const TestAtWork& work : services.hub.tests_at_work()) {
    const bool may_see = call.caller.project.empty() ||
                         services.reader.run(work.run).value_or(RunRecord()).project == call.caller.project;
    if (may_see)
      running[work.test.agent].push_back({{"run", work.run}, {"test", work.name}, {"for_s", work.test.for_s}});
  }
  Json agents = Json::array();
  for (const AgentState& agent : services.hub.fleet()) {
    agents.push_back(json_of(agent));
    if (running.contains(agent.profile.name)) agents.back()["running"] = std::move(running[agent.profile.name]);
  }
  call.respond({200, dump(agents)});
}

void list_pools(Services& services, Call& call) {
  Json listed = Json::array();
  for (const PoolStatus& pool : services.pools->statuses()) listed.push_back(json_of(pool));
  call.respond({200, dump(listed)});
}

void show_agent(Services& services, Call& call) {
  Strings names;
  for (const AgentState& agent : services.hub.fleet()) {
    if (agent.profile.name == call.item) {
      call.respond({200, dump(json_of(agent))});
      return;
    }
    names.push_back(agent.profile.name);
  }
  throw Refusal(404, fmt::format("there is no agent \"{}\"", call.item), suggestion(call.item, names));
}

void change_agent(Services& services, Call& call) {
  const Json asked = parse_object(call.body, {"slots", "weight", "offline", "set", "add", "remove"});
  services.hub.change_agent(call.item, {.slots = optional_count(asked, "slots"),
                                        .weight = optional_count(asked, "weight"),
                                        .offline = optional_member<bool>(asked, "offline"),
                                        .set = asked.value("set", Strings()),
                                        .add = asked.value("add", Strings()),
                                        .remove = asked.value("remove", Strings())});
  record_action(services, call, fmt::format("changed the agent {}: {}", call.item, dump(asked)));
  show_agent(services, call);
}

void restart_agent(Services& services, Call& call) {
  services.hub.with_roster([&](Roster& roster) { return roster.restart(call.item); });
  record_action(services, call, "restarted the agent " + call.item);
  show_agent(services, call);
}

void remove_agent(Services& services, Call& call) {
  services.hub.remove_agent(call.item);
  record_action(services, call, "removed the agent " + call.item);
  call.respond({200, "{}"});
}

}  // namespace

Token token_without_secret(Services& services, const std::string& address) {
  const std::string proxy = services.reader.setting(proxy_setting).value_or("");
  const std::string usual = proxy.empty() ? services.reader.addresses().value_or(platform::host_name()) : proxy;
  Token token{net::text_of(net::parse_addresses(address.empty() ? usual : address, default_port)),
              net::Authority(services.data_folder / authority_file).fingerprint()};
  token.proxied = token.address == proxy;
  return token;
}

std::vector<Route> lab_routes() {
  const std::vector readers{TokenRole::viewer, TokenRole::user, TokenRole::admin};
  const std::vector admins{TokenRole::admin};
  return {{"GET", "me", readers, who_am_i},
          {"GET",
           "about",
           {TokenRole::viewer, TokenRole::user, TokenRole::admin, TokenRole::agent, TokenRole::enrolled},
           about},
          {"GET", "audit", admins, list_actions},
          {"POST", "tokens", admins, create_token},
          {"GET", "tokens", admins, list_tokens},
          {"POST", "tokens/revoke", admins, revoke_tokens},
          {"GET", "pools", readers, list_pools},
          {"POST", "agents", {TokenRole::agent}, enrol},
          {"GET", "agents", readers, list_agents},
          {"GET", "agents/*", readers, show_agent},
          {"PATCH", "agents/*", admins, change_agent},
          {"POST", "agents/*/restart", admins, restart_agent},
          {"DELETE", "agents/*", admins, remove_agent}};
}

}  // namespace muster
