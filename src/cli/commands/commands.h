#pragma once

// Each adds a command to `muster`, and is in the file of that name.

#include "cli/command.h"

namespace muster::cli {

void add_agent_command(Command& muster, const std::string& program);
void add_agents_command(Command& muster);
void add_audit_command(Command& muster);
void add_completions_command(Command& muster);
void add_controller_command(Command& muster);
void add_doctor_command(Command& muster);
void add_import_command(Command& muster);
void add_init_command(Command& muster);
void add_list_command(Command& muster);
void add_load_command(Command& muster);
void add_login_command(Command& muster);
void add_logout_command(Command& muster);
void add_merge_command(Command& muster);
void add_pools_command(Command& muster);
void add_reference_command(Command& muster);
void add_run_command(Command& muster);
void add_runs_command(Command& muster);
void add_service_command(Command& muster);
void add_tests_command(Command& muster);
void add_token_command(Command& muster);
void add_ui_command(Command& muster);
void add_watch_command(Command& muster);

}  // namespace muster::cli
