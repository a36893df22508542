#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "net/client.h"

namespace muster::net {

/// What making a connection takes, in order.
enum class DialStep : std::uint8_t { name, port, tls, certificate };

struct DialFailure {
  DialStep step = DialStep::name;
  bool timed_out = false;
  std::string cause;
};

/// Connects and hangs up, sending no secret. Nothing if all went well.
std::optional<DialFailure> try_dialling(const Endpoint& endpoint);

}  // namespace muster::net
