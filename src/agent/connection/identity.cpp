#include "agent/connection/identity.h"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "files/eviction.h"
#include "model/plan/attributes.h"
#include "platform/files.h"
#include "platform/system.h"
#include "protocol/wire.h"

namespace muster {
namespace {

using nlohmann::json;

constexpr const char* identity_file = "agent.json";

std::optional<Identity> read_saved(const fs::path& file) {
  if (!fs::exists(file)) return std::nullopt;
  try {
    const json saved = json::parse(read_file(file));
    Identity identity{saved.at("name"), Token::parse(saved.at("credential").get<std::string>())};
    if (saved.contains("slots")) identity.slots = saved["slots"].get<std::uint32_t>();
    identity.weight = saved.at("weight");
    identity.attributes = saved.at("attributes").get<Strings>();
    identity.display = saved.value("display", identity.display);
    identity.cache_size = saved.value("cache_size", identity.cache_size);
    return identity;
  } catch (const json::exception&) {
    throw InputError(file.string() + " is damaged", "delete it, and join again with --join TOKEN");
  }
}

void save(const fs::path& file, const Identity& identity) {
  json saved{
      {"name", identity.name},       {"credential", identity.credential.text()}, {"weight", identity.weight},
      {"display", identity.display}, {"attributes", identity.attributes},        {"cache_size", identity.cache_size}};
  if (identity.slots) saved["slots"] = *identity.slots;
  platform::write_private_file(file, saved.dump(2, ' ', false, json::error_handler_t::replace) + "\n");
}

void enrol(Identity& identity, const Token& token, const std::optional<std::string>& pool) {
  const bool exact = !identity.name.empty();
  json asked{{"name", valid_utf8(exact ? identity.name : platform::host_name())}, {"exact", exact}};
  if (pool) asked["pool"] = valid_utf8(*pool);
  const json given = json::parse(controllers_of(token).client()->call("POST", "/api/v1/agents", asked.dump()));
  identity.name = given.at("name");
  if (given.contains("slots")) identity.slots = given["slots"].get<std::uint32_t>();
  identity.credential = {token.address, token.fingerprint, given.at("secret"), token.proxied};
}

}  // namespace

net::Controllers controllers_of(const Token& token) {
  std::vector<net::Endpoint> endpoints;
  for (net::Address& address : net::parse_addresses(token.address, default_port))
    endpoints.push_back({std::move(address), token.proxied ? "" : token.fingerprint, token.secret});
  for (net::Endpoint& endpoint : endpoints) endpoint.proxy = net::proxy_for(endpoint.address);
  return net::Controllers(std::move(endpoints));
}

std::optional<Identity> saved_identity(const fs::path& data_folder) { return read_saved(data_folder / identity_file); }

Identity establish_identity(const AgentOptions& options) {
  Attributes checked;
  for (const std::string& assignment : options.attributes) add_attribute(checked, assignment);
  if (options.cache_size) parse_size(*options.cache_size);
  const fs::path file = options.data_folder / identity_file;
  const std::optional<Identity> saved = read_saved(file);
  const std::optional<Token> token =
      options.join_token ? std::optional(Token::parse(*options.join_token)) : std::nullopt;
  Identity identity = saved.value_or(Identity());

  if (!saved || options.rejoin) {
    if (!token) {
      throw InputError("this agent needs a token to join a controller",
                       "get one with `muster token create --role agent`, and pass it in MUSTER_TOKEN or --join");
    }
    identity.name = options.name.value_or(identity.name);
    enrol(identity, *token, options.pool);
  } else if (token && token->fingerprint != identity.credential.fingerprint) {
    throw InputError(fmt::format("this agent belongs to the controller at {}, and the token is for another",
                                 identity.credential.address),
                     "add --rejoin to move it, or choose another --data");
  } else if (options.name && *options.name != identity.name) {
    throw InputError(fmt::format("{} belongs to the agent \"{}\"", options.data_folder.string(), identity.name),
                     "choose another --data, or add --rejoin and a token to rename it");
  } else if (token) {
    identity.credential.address = token->address;  // The same controller may have moved.
    identity.credential.proxied = token->proxied;
  }

  if (options.slots) identity.slots = options.slots;
  identity.weight = options.weight.value_or(identity.weight);
  identity.display = options.display.value_or(identity.display);
  if (!options.attributes.empty()) identity.attributes = options.attributes;
  identity.cache_size = options.cache_size.value_or(identity.cache_size);
  save(file, identity);
  return identity;
}

}  // namespace muster
