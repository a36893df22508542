#include "pools/json_api.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/file.h"
#include "pools/engine.h"

namespace muster::pools {

std::string JsonApi::text(const std::string& method, const std::string& path, const nlohmann::json& body) {
  // Engines rotate the token in its file.
  const std::string token(settings_.token_file.empty() ? "" : trim(read_file(settings_.token_file)));
  std::unique_ptr<net::Transport> client = std::move(client_);
  if (std::exchange(token_, token) != token || !client) {
    net::Endpoint endpoint = settings_.api.endpoint;
    endpoint.secret = token;
    client = net::http_client(std::move(endpoint), {.in_all_s = longest_engine_call_s});
  }
  std::string base = settings_.api.target;
  if (base.ends_with('/')) base.pop_back();
  net::Response response = client->send({method, base + path, body.is_null() ? "" : body.dump()});
  client_ = std::move(client);
  if (response.status / 100 == 2 || (response.status == 404 && method == "DELETE")) return std::move(response.body);
  const std::string message = text_member(nlohmann::json::parse(response.body, nullptr, false), "/message");
  throw Error(fmt::format("{} answered {}: {}", settings_.api.endpoint.address.text(), response.status,
                          message.empty() ? response.body : message));
}

const nlohmann::json& member(const nlohmann::json& value, const std::string& pointer) {
  static const nlohmann::json nothing;
  const nlohmann::json::json_pointer place(pointer);
  return value.contains(place) ? value[place] : nothing;
}

std::string text_member(const nlohmann::json& value, const std::string& pointer) {
  const nlohmann::json& found = member(value, pointer);
  return found.is_string() ? found.get<std::string>() : "";
}

void set_default(nlohmann::json& member, nlohmann::json value) {
  if (member.is_null()) member = std::move(value);
}

std::string last_words(const std::string& output) {
  const Strings lines = split(trim(output), '\n');
  const auto error =
      std::find_if(lines.rbegin(), lines.rend(), [](const std::string& line) { return line.starts_with("error: "); });
  if (error != lines.rend()) return *error;
  return lines.empty() ? "" : lines.back();
}

}  // namespace muster::pools
