#pragma once

#include "runners/framework.h"

namespace muster {

Framework jest_framework();
Framework vitest_framework();
Framework playwright_framework();

}  // namespace muster
