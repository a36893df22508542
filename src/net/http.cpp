#include "net/http.h"

#include <fmt/core.h>

#include <boost/url/authority_view.hpp>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace muster::net {
namespace {

Response unavailable(const char* reason, const char* message, const char* hint) {
  return {503, nlohmann::json{{"error", message}, {"hint", hint}, {"reason", reason}}.dump()};
}

bool is_unavailable_for(const char* reason, const Response& response) {
  if (response.status != 503) return false;
  const auto body = nlohmann::json::parse(response.body, nullptr, false);
  return body.contains("reason") && body["reason"] == reason;
}

}  // namespace

std::string Transport::call(std::string method, std::string target, std::string body, std::string_view content_type) {
  Response response = send({std::move(method), std::move(target), std::move(body), content_type});
  if (response.status / 100 != 2) throw_refusal(response);
  return std::move(response.body);
}

Response error_response(int status, const std::string& message, const std::string& hint) {
  return {status, nlohmann::json{{"error", valid_utf8(message)}, {"hint", valid_utf8(hint)}}.dump()};
}

Response paused_response() {
  return unavailable("database", "the controller cannot use its database",
                     "try again later; the controller's log says why");
}

Response standby_response() {
  return unavailable("standby", "this controller is a standby, and its leader did not answer or was not asked",
                     "try again; a new token carries the addresses of both");
}

bool is_from_standby(const Response& response) { return is_unavailable_for("standby", response); }

void throw_refusal(const Response& response) {
  const auto body = nlohmann::json::parse(response.body, nullptr, false);
  const ExitCode code = response.status / 100 == 4 ? ExitCode::bad_input : ExitCode::incomplete;
  if (!body.is_object() || !body.contains("error") || !body["error"].is_string()) {
    throw Error(fmt::format("the server answered with HTTP status {}", response.status));
  }
  const auto message = body["error"].get<std::string>();
  const std::string hint = body.value("hint", "");
  if (is_unavailable_for("database", response)) throw Paused(message, hint);
  if (is_from_standby(response)) throw StandingBy(message, hint);
  throw Refused(message, hint, code);
}

Address Address::parse(std::string_view text, std::uint16_t default_port) {
  // RFC 3986 has no place for the zone of an IPv6 address, as in [fe80::1%eth0].
  std::string plain(text);
  const std::size_t zone_at = text.starts_with('[') && contains(text, "]") ? text.find('%') : std::string::npos;
  const std::string zone = zone_at < text.find(']') ? plain.substr(zone_at, text.find(']') - zone_at) : "";
  if (!zone.empty()) plain.erase(zone_at, zone.size());
  const auto authority = boost::urls::parse_authority(plain);
  if (!authority || authority->has_userinfo() ||
      (authority->has_port() && authority->port() != std::to_string(authority->port_number()))) {
    throw InputError(fmt::format("\"{}\" is not an address", text), "write HOST:PORT, such as lab.example:6901");
  }
  return {authority->host_address() + zone, authority->has_port() ? authority->port_number() : default_port};
}

std::string Address::text() const {
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

std::vector<Address> parse_addresses(std::string_view text, std::uint16_t default_port) {
  if (!contains(text, ",")) return {Address::parse(text, default_port)};
  std::vector<Address> addresses;
  for (const std::string& part : split(text, ',')) {
    if (addresses.emplace_back(Address::parse(part, default_port)).host.empty())
      throw InputError(fmt::format("\"{}\" has an empty address", text), "write HOST:PORT,HOST:PORT");
  }
  return addresses;
}

std::string text_of(const std::vector<Address>& addresses) {
  Strings texts;
  texts.reserve(addresses.size());
  for (const Address& address : addresses) texts.push_back(address.text());
  return join(texts, ",");
}

}  // namespace muster::net
