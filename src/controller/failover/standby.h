#pragma once

#include <functional>
#include <string>

#include "controller/api/listening.h"
#include "controller/settings.h"
#include "platform/io.h"
#include "store/location.h"

namespace muster {

/// Runs a controller until `stopped` is raised. On PostgreSQL it stands by while another leads, and again whenever it
/// is replaced. `opened` is told of each change of role, once the port is open.
void serve_or_stand_by(const StoreLocation& location, const ControllerSettings& settings, Listening listening,
                       const platform::Flag& stopped,
                       const std::function<void(const net::Address&, bool leads)>& opened);

}  // namespace muster
