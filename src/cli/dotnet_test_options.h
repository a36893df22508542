#pragma once

// The options of `dotnet test`, which people type from habit.

#include "cli/command.h"
#include "client/options.h"

namespace muster::cli {

/// Those that Muster has in other terms.
struct DotnetTestOptions {
  Strings loggers;
  std::string results_directory;
  std::optional<std::string> hang_timeout;
};

/// Adds those that decide what is built and listed.
void add_dotnet_build_options(Command& command, client::PlanOptions& plan);

/// Adds those of a run, and names the equivalents of the rest.
void add_dotnet_run_options(Command& command, DotnetTestOptions& dotnet);

/// Says `dotnet` in Muster's own options. Throws InputError.
void translate(const DotnetTestOptions& dotnet, client::PlanOptions& plan, client::RunOptions& options);

/// Rewrites "--logger:trx", "-p:A=B" and "/p:A=B" as the parser takes them, and leaves any other word alone.
std::string without_colon(const std::string& word);

}  // namespace muster::cli
