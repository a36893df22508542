#pragma once

#include "platform/tracing.h"
#include "reuse/places.h"

namespace muster::reuse {

/// Whether this is something that Chromium does at each start, whatever the pages are. If it counted, no test that uses
/// that browser could ever be reused.
bool is_routine_of_chromium(const platform::Access& access, const Places& places);

}  // namespace muster::reuse
