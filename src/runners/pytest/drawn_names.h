#pragma once

// Tests whose ids hold a value that each process draws for itself, such as a UUID.

#include <optional>

#include "base/text.h"

namespace muster::pytest {

/// The listed name for each collected one. Nothing if they differ in more than new UUIDs, long numbers and times,
/// since a test might then run under the name of another.
std::optional<Strings> pair_with_listed(const Strings& collected, const Strings& listed);

}  // namespace muster::pytest
