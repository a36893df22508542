#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>

#include "net/certificates.h"
#include "net/http.h"
#include "net/link.h"
#include "net/loop.h"

namespace muster::net {

/// What a server does with a request whose head it has read: one of the three.
struct Admission {
  Response reply;
  std::function<void(std::string body, Respond respond)> with_body;
  std::function<void(std::shared_ptr<Link>)> with_link;
  std::size_t most_body_bytes = 0;
  std::string holder;  ///< The secret that the connection counts against, if it did not come as a bearer token.
};

/// Called on the server's thread, so it must not block. It calls `decide`, from any thread, once.
using Admit = std::function<void(Request head, std::function<void(Admission)> decide)>;

/// Neither kind of connection can crowd out the other, nor one token another. WebSockets count as neither.
struct ConnectionLimits {
  std::size_t anonymous = 2048;  ///< That have yet to be admitted. One more closes the oldest.
  std::size_t per_token = 512;   ///< One more is refused.
};

/// Serves HTTPS and WebSockets on `loop`, of one thread, until that stops. Returns the port. Throws Error.
std::uint16_t serve(Loop& loop, const Address& listen, const Authority& authority, const std::string& host,
                    const ConnectionLimits& limits, Admit admit);

/// The same without TLS, for loopback only.
std::uint16_t serve_plain(Loop& loop, const Address& listen, Admit admit);

}  // namespace muster::net
