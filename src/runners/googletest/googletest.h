#pragma once

#include <array>

#include "runners/framework.h"

namespace muster {

/// Inherited from a shell or an outer test runner, these would drop tests or hide their results.
inline constexpr std::array googletest_interfering_variables{"GTEST_FILTER",
                                                             "GTEST_TOTAL_SHARDS",
                                                             "GTEST_SHARD_INDEX",
                                                             "GTEST_SHARD_STATUS_FILE",
                                                             "GTEST_FLAGFILE",
                                                             "GTEST_FAIL_FAST",
                                                             "GTEST_OUTPUT",
                                                             "TESTBRIDGE_TEST_ONLY",
                                                             "TESTBRIDGE_TEST_RUNNER_FAIL_FAST",
                                                             "TEST_PREMATURE_EXIT_FILE",
                                                             "XML_OUTPUT_FILE"};

Framework googletest_framework();

/// Runs batches of the cases of one GoogleTest program, by name. `program` may have arguments of its own.
std::unique_ptr<Host> googletest_host(platform::Command program, const Slot& slot);

}  // namespace muster
