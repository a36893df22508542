#pragma once

// What a folder means as a target.

#include <vector>

#include "runners/framework.h"

namespace muster {

struct FoundTests {
  const Framework* framework;
  fs::path target;
};

struct FolderContents {
  std::vector<FoundTests> found;
  Strings left_out;  ///< A line for the user on each kind of test that may be there, and is not in `found`.
};

/// The first framework that recognises a file, or null.
const Framework* recognise(const fs::path& file);

/// Each project that the folder is, or else the test programs in it.
FolderContents look_into(const fs::path& folder);

}  // namespace muster
