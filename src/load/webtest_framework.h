#pragma once

#include "runners/framework.h"

namespace muster {

/// A .webtest as an ordinary test: one pass through it by `muster load --once`, which gets the suite's arguments.
Framework webtest_framework();

}  // namespace muster
