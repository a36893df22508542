#pragma once

#include <functional>
#include <string>

#include "base/text.h"
#include "net/server.h"

namespace muster {

/// What stands between browsers and the API: the dashboard's page, signing in by cookie, and the checks that keep other
/// sites from using that cookie.
struct Gate {
  Strings host_names;  ///< Besides IP addresses and "localhost".
  std::string cookie_name;
  bool tls = true;
  std::function<net::Admission(const net::Request&)> api;

  /// Blocks, as `api` does.
  net::Admission admit(net::Request head) const;

  /// The header that makes a browser send `secret` from now on. An empty one signs it out.
  net::Header cookie(const std::string& secret) const;
};

}  // namespace muster
