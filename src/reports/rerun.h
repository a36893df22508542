#pragma once

#include <vector>

#include "reports/run_view.h"

namespace muster {

NamedTest named(const RunView& view, const TestView& test);

/// Makes a plan run just some named tests, once each.
void narrow(Plan& plan, std::vector<NamedTest> tests);

/// Narrows the plan of an ended run to what did not succeed in it. Throws Error if all did.
void narrow_to_failures(Plan& plan, const RunView& view);

}  // namespace muster
