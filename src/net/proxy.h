#pragma once

#include <optional>
#include <string>

#include "net/http.h"

namespace muster::net {

struct Proxy {
  Address address;
  std::string credentials;  ///< "user:password", or empty.

  /// What asks it for a tunnel.
  std::string request_for(const Address& target) const;
};

/// The proxy that HTTPS_PROXY names, unless `target` is this machine or NO_PROXY names it. Throws InputError.
std::optional<Proxy> proxy_for(const Address& target);

}  // namespace muster::net
