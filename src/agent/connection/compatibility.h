#pragma once

#include "net/controllers.h"

namespace muster {

/// Throws an Error that is worth waiting out if the controller says that it speaks none of this agent's protocols.
void check_protocols(const net::Controllers& controllers);

}  // namespace muster
