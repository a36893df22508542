#pragma once

#include "runners/framework.h"

namespace muster {

/// The suite for the test framework that a folder's package.json names, if any.
std::optional<SuiteDraft> draft_javascript_suite(const fs::path& folder, Strings& advice);

}  // namespace muster
