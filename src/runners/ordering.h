#pragma once

// Suite::order. An entry is a test's name, or "Method@id" with the id that Visual Studio gives the test.

#include <string>

#include <vector>

#include "model/test_case.h"

namespace muster {

/// Leaves in `tests` those that `order` names, in that order and as one unit. Returns the entries that name none.
Strings put_in_order(std::vector<TestCase>& tests, const Strings& order);

}  // namespace muster
