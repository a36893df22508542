#pragma once

#include <vector>

#include "runners/dotnet/protocols/host_session.h"

namespace muster::dotnet {

/// Marks the explicit ones of `tests`, which xunit.v3 tells only through its own command line. It must be known before
/// a run, since xUnit runs an explicit test that it is asked for alone. False if the job has been told why it failed.
bool mark_explicit_tests(const Launch& launch, Job& job, std::vector<FoundTest>& tests);

/// From here on, a test counts as explicit if a plain run leaves it out under `mode`.
void apply_explicit_mode(XunitExplicit mode, std::vector<FoundTest>& tests);

}  // namespace muster::dotnet
