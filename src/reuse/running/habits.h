#pragma once

// All that `--changed` needs to know of particular runners.

#include <string>
#include <vector>

#include "files/path_map.h"
#include "model/plan/plan.h"
#include "reuse/observing/scope.h"
#include "reuse/records/recorder.h"

namespace muster::reuse {

Language language_of(const Suite& suite);

/// Why no test of the suite may be reused in this run. Empty if some may.
std::string obstacle_to(const Plan& plan, const Suite& suite);

/// Whether listing its tests takes a process, and depends on nothing that goes unobserved.
bool has_reusable_listing(const Suite& suite);

/// Folders in the project that the framework empties and fills in each run.
Strings result_folders(const Suite& suite);

/// Tells a runner, through the variables of its slot, that its processes are observed.
void announce_observation(const Suite& suite, StringMap& environment);

/// Ties the tests that are to share a process: as few as can have one cheaply.
void divide_into_units(const Suite& suite, const PathMap& paths, std::vector<TestCase>& tests);

/// What a test's name does not say of how it is run.
std::string definition_of(const Suite& suite, const TestCase& test);

/// These note what the runner reads itself, where no tracer sees it.
void note_own_reads(const Suite& suite, const PathMap& paths, bool is_listing, Scope& scope);
void note_own_reads(const Suite& suite, const PathMap& paths, const TestCase& test, Scope& scope);

}  // namespace muster::reuse
