#pragma once

// What the programs that Muster starts may inherit.

#include "base/text.h"

namespace muster::platform {

/// This process's variables, less whatever opens a controller, its database or a pool's engine.
StringMap environment_without_lab_secrets();

/// For tests at the user's desk. Logins to PostgreSQL and engines are the user's own there, and stay, unless
/// MUSTER_DATABASE shows that the variables were set for a controller.
StringMap environment_at_desk();

}  // namespace muster::platform
