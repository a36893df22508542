#pragma once

#include <string_view>

#include "model/plan/plan.h"

namespace muster {

/// Whether the suite's hosts last from batch to batch, and start again rather than leave their framework's order.
bool keeps_native_order(const Suite& suite);

/// For such a suite, whose tests are named as in "tests/test_cart.py::test_adds".
std::string_view file_of(const TestCase& test);

/// Starts the `together` of tests that are declared to build on those before them.
inline constexpr std::string_view chain_mark = "in order";

/// The `together` of a chain that goes against the order in which its framework lists it.
inline constexpr std::string_view reordered_chain = "in order, but not the framework's";

inline bool is_in_chain(const TestCase& test) { return test.together.starts_with(chain_mark); }

}  // namespace muster
