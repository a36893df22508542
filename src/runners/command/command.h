#pragma once

#include "runners/framework.h"

namespace muster {

/// The plan's [[test]] entries: a command passes if it exits with 0. A test's selector is its words, joined by NUL.
Framework command_framework();

}  // namespace muster
