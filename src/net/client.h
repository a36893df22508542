#pragma once

#include <functional>
#include <memory>
#include <string>

#include "base/error.h"
#include "base/time.h"
#include "net/http.h"
#include "net/link.h"
#include "net/loop.h"
#include "net/proxy.h"

namespace muster::net {

struct Endpoint {
  Address address;
  std::string fingerprint;  ///< The authority to trust; empty for the system's.
  std::string secret;
  bool tls = true;
  std::string ca_file;           ///< Stands in for the system's authorities.
  std::string certificate_file;  ///< With `key_file`, what the client proves itself by.
  std::string key_file;
  std::optional<Proxy> proxy;
};

struct Url {
  Endpoint endpoint;
  std::string target;

  /// Throws InputError, never quoting the path, which may hold a secret.
  static Url parse(const std::string& text);
};

inline constexpr Seconds longest_dial_s = 10;

/// When a request is given up.
struct Patience {
  Seconds silence_s = 60;
  Seconds in_all_s = never;
  Seconds dial_s = longest_dial_s;
  std::function<bool()> is_futile;  ///< If set, it is asked after every two seconds of silence.
};

/// An HTTP client that keeps its connection.
std::unique_ptr<Transport> http_client(Endpoint endpoint, Patience patience = {});

/// Opens a WebSocket that `loop`, of one thread, then serves. Blocks, and throws Error.
std::shared_ptr<Link> dial_link(Loop& loop, const Endpoint& endpoint, const std::string& target,
                                Seconds dial_s = longest_dial_s);

}  // namespace muster::net
