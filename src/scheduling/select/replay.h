#pragma once

#include <vector>

#include "scheduling/select/selection.h"

namespace muster {

/// Constrains one source's selected tests to run as a replay names them: each track in order, and the tracks side by
/// side. `tests` are in the order of their names, and their fixtures follow.
void constrain_to_replay(const Plan& plan, const Suite& suite, const StringMap& configuration,
                         std::vector<SelectedTest>& tests);

}  // namespace muster
