#pragma once

#include "runners/framework.h"

namespace muster {

Framework pytest_framework();

}  // namespace muster
