#pragma once

// Suite::order. An entry is a test's name, or "Method@id" with the id that Visual Studio gives the test.

#include <string>
#include <string_view>
#include <vector>

#include "model/test_case.h"

namespace muster {

/// The GUID by which an .orderedtest file knows "Namespace.Class.Method".
std::string visual_studio_id(std::string_view full_name);

/// Leaves in `tests` those that `order` names, in that order and as one unit. Returns the entries that name none.
Strings put_in_order(std::vector<TestCase>& tests, const Strings& order);

}  // namespace muster
