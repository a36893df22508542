#pragma once

#include "runners/framework.h"

namespace muster {

Framework go_framework();

}  // namespace muster
