#pragma once

#include <string_view>

namespace muster {

/// The controller and the agent log to standard error. A local run never calls this, so it logs nothing.
void start_logging();

void log_info(std::string_view message);
void log_warning(std::string_view message);

}  // namespace muster
