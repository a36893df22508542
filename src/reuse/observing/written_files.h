#pragma once

// Lets `muster watch` tell a save from what the tests of its own process write. Any thread may call these.

#include <set>
#include <string>

namespace muster::reuse {

/// Does nothing before the first `take_files_written_by_tests`.
void note_written_by_a_test(const std::string& path);

/// The real paths that tests have made, changed or removed in a project since the last call.
std::set<std::string> take_files_written_by_tests();

}  // namespace muster::reuse
