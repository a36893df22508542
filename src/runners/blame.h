#pragma once

// What is reported when a host ends before its time. `how` is as in HostEnd.

#include <string>

#include "runners/runner.h"

namespace muster {

/// Gives the test the host's last words and its result.
inline void blame_for_crash(Batch& batch, std::size_t index, const std::string& how, std::string_view last_words) {
  batch.printed(index, last_words);
  batch.finished(index, {.outcome = Outcome::crashed, .message = "the process " + how + " during this test"});
}

/// These belong to no test, and fail the run.
inline void fail_outside_tests(Job& job, const std::string& how, std::string last_words) {
  job.fail("the test host " + how + " outside any test", std::move(last_words));
}

inline void fail_after_last_test(Job& job, const std::string& how, std::string last_words) {
  job.fail("the test host " + how + " after its last test", std::move(last_words));
}

}  // namespace muster
