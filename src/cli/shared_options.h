#pragma once

// Options that several commands declare alike. Each command passes variables of its own.

#include "agent/connection/identity.h"
#include "cli/command.h"
#include "client/options.h"

namespace muster::cli {

void add_remote_option(Command& command, bool& remote);
void add_json_option(Command& command, bool& json);
void add_secret_option(Command& command, client::RunOptions& options);
void add_label_option(Command& command, client::RunOptions& options);
void add_limit_option(Command& command, std::uint32_t& limit);

/// Where tests run: --remote, --jobs and --attr.
void add_place_options(Command& command, client::RunOptions& options);

/// --report, --artifacts, --quiet and --verbose.
void add_output_options(Command& command, client::RunOptions& options);

/// What `run` and `list` share, in groups. The last, which is on how tests run, is left open.
void add_plan_options(Command& command, client::PlanOptions& plan, client::RunOptions& options);

/// What `agent` and `service install` share.
void add_agent_options(Command& command, AgentOptions& agent);

}  // namespace muster::cli
