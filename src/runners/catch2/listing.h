#pragma once

#include <vector>

#include "runners/runner.h"

namespace muster::catch2 {

/// An xml_stream::Lister. Tags become categories.
void list_tests(platform::Command program, const Slot& slot, Job& job, std::vector<TestCase>& tests, Strings& places);

/// Version 3 shuffles by default, which would make no two runs alike. It also takes a filter and a shard from Bazel.
void steady(platform::Command& program);

}  // namespace muster::catch2
