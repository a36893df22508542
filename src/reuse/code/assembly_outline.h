#pragma once

#include <string_view>

#include "reuse/code/outline.h"

namespace muster::reuse {

/// Two builds of the same sources have the same outline, whatever their commit. It has no parts unless the bytes are
/// a .NET assembly that holds only IL.
Outline outline_assembly(std::string_view bytes);

}  // namespace muster::reuse
