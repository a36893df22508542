#pragma once

// The paths and node ids of one pytest session.

#include "files/path_map.h"
#include "model/plan/plan.h"

namespace muster::pytest {

/// What the client leaves in a suite's options: the run's seed for plugins that shuffle.
inline constexpr const char* seed_option = "random seed";

/// Narrows a suite to what `::TestCart::test_adds` names in its file.
void select_node(Suite& suite, const std::string& node);

/// Makes one session of two suites that differ only in their targets, if those are of one project.
bool join_sessions(Suite& suite, const Suite& other);

/// The client's files and folders.
std::vector<fs::path> paths_of(const Suite& suite);

/// For pytest's command line on this machine. Without any, pytest follows the project's `testpaths`.
Strings path_arguments(const Suite& suite, const PathMap& paths);

}  // namespace muster::pytest
