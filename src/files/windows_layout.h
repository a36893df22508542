#pragma once

#include "protocol/content.h"

namespace muster {

/// The same files as Windows can hold them. A link becomes a copy of what it leads to, since making one takes a
/// privilege; one that leads to nothing shipped, or round in a circle, is left out. Throws Error for a name that
/// Windows forbids, and for different files whose names differ only in case.
Manifest fit_for_windows(const Manifest& manifest);

}  // namespace muster
