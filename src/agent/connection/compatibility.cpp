#include "agent/connection/compatibility.h"

#include <nlohmann/json.hpp>

#include "protocol/versions.h"

namespace muster {

void check_protocols(const net::Controllers& controllers) {
  const net::Response response = controllers.client()->send({"GET", "/api/v1/about"});
  const auto about = nlohmann::json::parse(response.body, nullptr, false);
  if (!about.is_object() || !about.contains("protocol")) return;
  const std::uint64_t newest = about["protocol"];
  if (const auto mismatch = protocol_mismatch(own_protocols, {about.value("oldest_protocol", newest), newest}))
    throw Error(*mismatch);
}

}  // namespace muster
