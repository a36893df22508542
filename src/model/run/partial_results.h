#pragma once

// What an agent knows of a result that only the whole run has, such as coverage. It travels as an artifact.

#include <cstdint>
#include <string>
#include <vector>

#include "base/text.h"

namespace muster {

struct PartialResult {
  std::string agent;
  std::string hash;
};

/// The folder, among a suite's artifacts, in which an agent leaves a file named after itself.
std::string partial_results_folder(std::uint32_t suite, const StringMap& configuration);

/// `artifacts` has each path's hash.
std::vector<PartialResult> partial_results_among(const StringMap& artifacts, std::uint32_t suite,
                                                 const StringMap& configuration);

}  // namespace muster
