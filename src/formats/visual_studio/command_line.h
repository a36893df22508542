#pragma once

// Visual Studio's files on the command line of `run` and `list`.

#include "formats/plan_file.h"

namespace muster {

/// Takes out of `targets` the files that change a run without naming tests of their own.
Strings take_settings_files(Strings& targets);

/// Makes a suite of each ordered test in `targets` or `files`. A target that is named like the test's assembly takes
/// its place, since the path in such a file is often that of an old build. The other files are laid over the plan.
void apply_visual_studio_files(const Strings& files, Strings& targets, PlanFile& asked);

/// Throws InputError if the files ask for a project or a setting that the plan's suites would leave out.
void check_visual_studio_files(const Plan& plan, const PlanFile& asked);

}  // namespace muster
