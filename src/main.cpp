#include "cli/command_line.h"
#include "load/install.h"
#include "platform/process.h"
#include "platform/system.h"

int main(int argc, char** argv) {
  muster::platform::become_supervisor_if_asked(argc, argv);
  muster::platform::prepare_process();
  muster::load::install();
  return muster::platform::run_main(argc, argv, muster::cli::run_command_line);
}
