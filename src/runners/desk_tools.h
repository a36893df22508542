#pragma once

// Getting a suite the same tools on an agent as it has at the desk.

#include "files/shipping/shipment.h"
#include "runners/runner.h"

namespace muster {

/// What an agent has of a suite's tools.
struct DeskTools {
  StringMap variables;  ///< They lead to those that it has.
  StringMap lacks;      ///< Those that only the desk has, by the words in which a test that needs one says so.

  /// Why the agent cannot run the suite, if `text` shows that it needs what the agent lacks. Otherwise empty.
  std::string lack_shown_by(std::string_view text) const;
};

/// On the client, once the suite's files are in `shipment`: notes in the suite which tools it would use here, and adds
/// those that can travel.
void ask_for_desk_tools(Suite& suite, const Plan& plan, Shipment& shipment, Launcher& launcher);

/// On an agent, before the suite's first host. Throws Unavailable if this agent lacks the suite's runtime.
DeskTools find_desk_tools(const Suite& localised, const PathMap& paths, const Slot& slot);

/// Why a program could not start on an agent, if its `output` says that it lacks a library of the system. Otherwise
/// empty.
std::string missing_library_in(std::string_view output);

}  // namespace muster
