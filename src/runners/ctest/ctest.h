#pragma once

#include "runners/framework.h"

namespace muster {

/// CMake projects. CTest lists the tests on the client, and Muster runs their commands as CTest would.
Framework ctest_framework();

}  // namespace muster
