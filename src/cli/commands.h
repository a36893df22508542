#pragma once

// The commands, with what the command line gives each. They throw Error.

#include <cstdint>
#include <optional>
#include <string>

#include "agent/connection/identity.h"
#include "base/error.h"
#include "base/text.h"
#include "cli/options.h"
#include "controller/hub/agent_record.h"

namespace muster::cli {

ExitCode run_command_line(const Strings& arguments);

ExitCode run_tests(const PlanOptions& plan, const RunOptions& asked);
ExitCode list_tests(const PlanOptions& plan, const RunOptions& asked, bool json);

ExitCode list_runs(bool remote, const Listing& listing);
ExitCode show_run(const std::string& run, const RunOptions& options, bool json);
ExitCode watch_run(const std::string& run, const RunOptions& options);
ExitCode export_run(const std::string& run, const RunOptions& options);
ExitCode cancel_run(const std::string& run, bool remote);
ExitCode index_runs(bool remote);
ExitCode rerun(const std::string& run, const RunOptions& options, bool failed_only);
ExitCode replay(const std::string& run, const std::string& test, const RunOptions& options, bool alone);
ExitCode rank_tests(const std::string& ranking, bool remote, const Listing& listing);
ExitCode open_dashboard(const UiOptions& options);
ExitCode merge_reports(const Strings& files, const Strings& reports);

ExitCode serve_controller(const std::string& data_folder, const std::string& listen, const std::string& advertise,
                          const std::string& database);
ExitCode serve_agent(AgentOptions options, const Strings& arguments);

ExitCode create_token(const TokenOptions& options);
ExitCode list_tokens(const TokenOptions& options, bool json);
ExitCode revoke_token(const TokenOptions& options);
ExitCode log_in(const std::string& token);
ExitCode log_out();

ExitCode list_agents(bool json);
ExitCode show_agent(const std::string& name, bool json);
ExitCode change_agent(const std::string& name, const AgentChange& change);
ExitCode restart_agent(const std::string& name);
ExitCode remove_agent(const std::string& name);
ExitCode list_pools(bool json);

}  // namespace muster::cli
