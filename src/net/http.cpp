#include "net/http.h"

#include <fmt/core.h>

#include <charconv>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace muster::net {

std::string Transport::call(std::string method, std::string target, std::string body, std::string_view content_type) {
  Response response = send({std::move(method), std::move(target), std::move(body), content_type});
  if (response.status / 100 != 2) throw_refusal(response);
  return std::move(response.body);
}

Response error_response(int status, const std::string& message, const std::string& hint) {
  return {status, nlohmann::json{{"error", valid_utf8(message)}, {"hint", valid_utf8(hint)}}.dump()};
}

void throw_refusal(const Response& response) {
  const auto body = nlohmann::json::parse(response.body, nullptr, false);
  const ExitCode code = response.status / 100 == 4 ? ExitCode::bad_input : ExitCode::incomplete;
  if (!body.is_object() || !body.contains("error") || !body["error"].is_string()) {
    throw Error(fmt::format("the server answered with HTTP status {}", response.status));
  }
  throw Error(body["error"].get<std::string>(), body.value("hint", ""), code);
}

Address Address::parse(std::string_view text, std::uint16_t default_port) {
  Address address{.port = default_port};
  std::string_view host = text;
  bool is_sound = true;
  if (const std::size_t colon = text.rfind(':'); colon != std::string_view::npos && !text.ends_with(']')) {
    host = text.substr(0, colon);
    const auto [end, error] = std::from_chars(text.data() + colon + 1, text.data() + text.size(), address.port);
    is_sound = error == std::errc() && end == text.data() + text.size();
  }
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (!is_sound || host.find_first_of("/@ \t\r\n") != std::string_view::npos) {
    throw InputError(fmt::format("\"{}\" is not an address", text), "write HOST:PORT, such as lab.example:6901");
  }
  address.host = host;
  return address;
}

std::string Address::text() const {
  return contains(host, ":") ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

}  // namespace muster::net
