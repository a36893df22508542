

#include "cli/commands/commands.h"
#include "client/connection.h"
#include "reports/console.h"

namespace muster::cli {
namespace {

ExitCode log_out() {
  print_line(fs::remove(client::login_file()) ? "Logged out." : "You were not logged in.");
  return ExitCode::passed;
}

}  // namespace

void add_logout_command(Command& muster) { muster.add_command("logout", "Forget the controller").action = log_out; }

}  // namespace muster::cli
