#pragma once

#include <memory>
#include <nlohmann/json.hpp>
#include <string>

#include "pools/settings.h"

namespace muster::pools {

/// An engine's HTTP API.
class JsonApi {
 public:
  explicit JsonApi(const Settings& settings) : settings_(settings) {}

  /// Throws Error, with the engine's message, unless the call succeeds or deletes what is not there.
  std::string text(const std::string& method, const std::string& path, const nlohmann::json& body = nullptr);
  nlohmann::json get(const std::string& path) { return nlohmann::json::parse(text("GET", path)); }

 private:
  const Settings& settings_;
  std::string token_;
  std::unique_ptr<net::Transport> client_;
};

/// The member at a JSON pointer, or null. Engines leave out, or write as null, whatever is empty.
const nlohmann::json& member(const nlohmann::json& value, const std::string& pointer);
std::string text_member(const nlohmann::json& value, const std::string& pointer);

/// Sets a member unless a template has.
void set_default(nlohmann::json& member, nlohmann::json value);

/// The last line that is an error's, or else the last of all, of what an agent printed.
std::string last_words(const std::string& output);

}  // namespace muster::pools
