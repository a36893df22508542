#pragma once

// A program's own check at its exit may give the very status that its framework gives for a failed test. Only a process
// without that failure can tell the two apart.

#include <cstddef>
#include <string_view>
#include <vector>

#include "runners/runner.h"

namespace muster {

/// Whether what a program printed on its way out may be the complaint of such a check.
bool sounds_like_a_failure(std::string_view last_words);

/// Runs these tests, which have passed, once more on `host`. Their results stand, but any failure now fails the run.
void get_second_opinion(Host& host, Batch& batch, const std::vector<std::size_t>& passed);

}  // namespace muster
