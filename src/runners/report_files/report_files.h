#pragma once

#include "runners/framework.h"

namespace muster {

/// Any framework whose command takes test files and writes JUnit XML or TRX. Each file is one test.
Framework junit_framework();

}  // namespace muster
