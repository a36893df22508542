#pragma once

#include <string_view>

#include "model/plan/plan.h"

namespace muster {

/// Whether the suite's hosts last from batch to batch, and start again rather than leave their framework's order.
bool keeps_native_order(const Suite& suite);

/// For such a suite, whose tests are named as in "tests/test_cart.py::test_adds".
std::string_view file_of(const TestCase& test);

}  // namespace muster
