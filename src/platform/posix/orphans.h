#pragma once

namespace muster::platform {

/// Gives this supervisor a mark that all its descendants inherit, by which `kill_orphans` knows them.
void mark_descendants();

}  // namespace muster::platform
