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
  Response refusal;
  std::function<void(std::string body, Respond respond)> with_body;
  std::function<void(std::shared_ptr<Link>)> with_link;
};

/// Called on the server's thread, so it must not block. It calls `decide`, from any thread, once.
using Admit = std::function<void(Request head, std::function<void(Admission)> decide)>;

/// Serves HTTPS and WebSockets on `loop`, of one thread, until that stops. Returns the port. Throws Error.
std::uint16_t serve(Loop& loop, const Address& listen, const Authority& authority, const std::string& host,
                    Admit admit);

}  // namespace muster::net
