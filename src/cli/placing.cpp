#include "cli/placing.h"

#include <fmt/core.h>

#include "cli/lab.h"
#include "cli/output.h"

namespace muster::cli {
namespace {

/// A name without a port stands for any.
bool names_address(const std::string& name, const std::string& address) {
  return equal_ignoring_case(name, address) || equal_ignoring_case(name, address.substr(0, address.rfind(':')));
}

}  // namespace

RunOptions placed(const Project& project, RunOptions options) {
  if (project.remote && !options.remote) {
    options.remote = !options.jobs && options.attributes.empty();
    if (!options.remote) print_error_text("note: the plan asks for a controller, but -j or --attr keeps the run here");
  }
  const std::optional<Token> token = options.remote ? remembered_token() : std::nullopt;
  if (options.remote && !token && project.remote) {
    throw InputError("the plan asks for a remote run, and there is no token for a controller",
                     "run `muster login TOKEN` or set MUSTER_TOKEN; or add -j N to run on this machine");
  }
  if (token && !project.controller.empty() && !names_address(project.controller, token->address)) {
    print_error_text(fmt::format("note: the plan names the controller {}, but the run goes to your token's, {}",
                                 project.controller, token->address));
  }
  return options;
}

}  // namespace muster::cli
