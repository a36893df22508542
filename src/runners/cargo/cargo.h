#pragma once

#include "runners/framework.h"

namespace muster {

Framework cargo_framework();

}  // namespace muster
