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
  Strings left_out;     ///< A line for the user on each kind of test that may be there, and is not in `found`.
  Strings need_a_plan;  ///< A line on each project that runs only with what `muster init` writes for it.
};

/// The first framework that recognises a file, or null.
const Framework* recognise(const fs::path& file);

/// Whether a file is a program, or with `or_script` a script, that may run tests although no framework recognises it.
bool is_unknown_program(const fs::path& file, bool or_script);

bool is_named_like_tests(const fs::path& file);

/// Each project that the folder is or holds, and the test programs that belong to none.
FolderContents look_into(const fs::path& folder);

}  // namespace muster
