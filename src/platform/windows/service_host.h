#pragma once

// This program as a running service.

#include <functional>
#include <string>

#include "base/error.h"

namespace muster::platform {

/// A service's command starts with this and the service's name.
inline constexpr std::string_view service_argument = "--as-service";

/// In its data folder: lines of NAME=value, and what it prints.
inline constexpr const char* service_variables_file = "service.env";
inline constexpr const char* service_log_file = "service.log";

/// Runs `program` for the service manager, which calls `stop` on a thread of its own.
ExitCode run_as_service(const std::string& name, std::function<ExitCode()> program, std::function<void()> stop);

/// Tells the service manager, if there is one, that the end which follows is no failure to be cured by a restart.
void report_service_stopped(ExitCode code);

bool is_service();

}  // namespace muster::platform
