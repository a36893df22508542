#pragma once

// The structs here are stored by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <string>
#include <vector>

#include "base/time.h"

namespace muster {

struct CaseHistory {
  std::string suffix;
  Seconds duration_s = 0;
  std::uint32_t runs = 0;
  std::uint32_t failures = 0;
  std::uint32_t flakes = 0;
  Seconds last_run_at = 0;
};

struct TestHistory {
  std::string name;
  Seconds duration_s = 0;  ///< Recent runs count most.
  Seconds setup_s = 0;
  bool failed_last = false;
  std::uint32_t runs = 0;
  std::uint32_t failures = 0;
  std::uint32_t flakes = 0;
  Seconds last_run_at = 0;
  std::vector<CaseHistory> cases = {};
  bool only_cases_count = false;  ///< As for a file that has not failed apart from its tests.
};

/// What is known of the tests of one source in one configuration.
struct History {
  std::string source;
  std::string configuration;
  std::vector<TestHistory> tests;
};

/// Adds one run's results, and forgets tests that have not run for a long time.
void merge(History& history, const History& latest, Seconds unix_time);

}  // namespace muster
