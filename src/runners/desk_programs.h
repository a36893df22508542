#pragma once

// Telling a test that failed from one that found no program on an agent which it finds at the desk.

#include "runners/runner.h"

namespace muster {

/// On the client: notes in the plan which programs are on the PATH. Only hashes of their names travel.
void note_desk_programs(Plan& plan);

/// Why an agent cannot run a test, if what the test `said` names a missing program that the desk has. Otherwise empty.
std::string missing_program_in(const std::string& said, Outcome outcome, const Plan& plan, const Slot& slot);

}  // namespace muster
