#pragma once

#include "model/plan/plan.h"
#include "runners/launcher.h"

namespace muster::pytest {

/// Names the interpreter that an agent has found to match the desk's. Tests do not inherit it.
inline constexpr const char* chosen_python_variable = "MUSTER_CHOSEN_PYTHON";

/// The command that starts the suite's Python on this machine, with `environment` as that Python needs it.
/// Throws Error, naming what is missing, when there is none.
platform::Command python_command(Launcher& launcher, const Suite& suite, StringMap environment);

}  // namespace muster::pytest
