#pragma once

// The commands that look after a lab. They throw Error.

#include <string>

#include "agent/connection/identity.h"
#include "base/error.h"
#include "cli/options.h"

namespace muster::cli {

/// With neither a token nor an agent's folder, it tries the token that other commands would use.
ExitCode diagnose(const std::string& given_token, const std::string& agent_folder);

ExitCode back_up_controller(const std::string& data_folder, const std::string& destination);
ExitCode copy_controller_store(const std::string& data_folder, const std::string& database);
ExitCode list_actions(const TokenOptions& options, const Listing& listing);

}  // namespace muster::cli
