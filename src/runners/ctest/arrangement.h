#pragma once

#include <vector>

#include "model/test_case.h"
#include "runners/ctest/entry.h"

namespace muster::ctest {

/// Turns the properties that say when and where entries run into constraints. A test's selector is its packed entry.
/// Throws InputError if entries depend on each other in a circle.
std::vector<TestCase> arrange(const std::vector<Entry>& entries);

}  // namespace muster::ctest
