#include "runners/desk_tools.h"

#include "runners/dotnet/content_roots.h"
#include "runners/javascript/tool.h"
#include "runners/pytest/tools.h"
#include "runners/report_files/tools.h"

namespace muster {
namespace {

bool is_for_node(const Suite& suite) { return javascript::tool_named(suite.runner) != nullptr; }

}  // namespace

void ask_for_desk_tools(Suite& suite, const Plan& plan, Shipment& shipment, Launcher& launcher) {
  if (suite.runner == "pytest") pytest::ask_for_tools(suite, plan, shipment, launcher);
  if (suite.runner == "junit") report_files::ask_for_tools(suite, launcher);
  if (is_for_node(suite)) report_files::ask_for_node(suite, launcher);
}

DeskTools find_desk_tools(const Suite& localised, const PathMap& paths, const Slot& slot) {
  try {
    if (localised.runner == "junit" || is_for_node(localised))
      report_files::check_tools(localised, slot.launcher, slot.environment);
    if (localised.runner == "dotnet") dotnet::relocate_content_roots(localised, paths, slot.launcher);
    return localised.runner == "pytest" ? pytest::find_tools(localised, paths, slot.launcher, slot.environment)
                                        : DeskTools();
  } catch (const Error& error) {
    throw Unavailable(error.what(), error.hint());
  }
}

std::string DeskTools::lack_shown_by(std::string_view text) const {
  for (const auto& [words, what] : lacks) {
    if (contains(text, words)) return "it lacks " + what + ", which the client has";
  }
  return {};
}

std::string missing_library_in(std::string_view output) {
  for (const std::string& line : split(output, '\n')) {
    if (contains(line, ": error while loading shared libraries: ") || contains(line, "' not found (required by "))
      return "it lacks a library: " + line;
  }
  return {};
}

}  // namespace muster
