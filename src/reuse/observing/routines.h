#pragma once

// What some common programs do at each start, whatever the tests are. If it all counted, their tests would never be
// reused.

#include "platform/tracing.h"
#include "reuse/places.h"

namespace muster::reuse {

bool is_routine_of_chromium(const platform::Access& access, const Places& places);

/// Patterns for the names that matter to a program which lists a folder.
Strings names_sought(const platform::Access& listing, const Places& places);

}  // namespace muster::reuse
