#include "runners/desk_tools.h"

#include "runners/pytest/tools.h"
#include "runners/report_files/tools.h"

namespace muster {

void ask_for_desk_tools(Suite& suite, const Plan& plan, Shipment& shipment, Launcher& launcher) {
  if (suite.runner == "pytest") pytest::ask_for_tools(suite, plan, shipment, launcher);
  if (suite.runner == "junit") report_files::ask_for_tools(suite, launcher);
}

StringMap find_desk_tools(const Suite& localised, const PathMap& paths, const Slot& slot) {
  if (localised.runner == "junit") report_files::check_tools(localised, slot.launcher, slot.environment);
  return localised.runner == "pytest" ? pytest::find_tools(localised, paths, slot.launcher, slot.environment)
                                      : StringMap();
}

}  // namespace muster
