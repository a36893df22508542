#pragma once

#include <map>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "reports/run_view.h"

namespace muster {

/// What the tests of one source in one configuration took, and what their hosts did.
struct SourceCosts {
  SourceView source;
  std::vector<TestCase> tests;                       ///< Those that ran, once each.
  std::unordered_map<std::string, Seconds> test_s;   ///< By name, with retries.
  std::unordered_map<std::string, Seconds> group_s;  ///< The set-up that a host does on coming to a group.
  Seconds listing_s = 0;
  Seconds host_start_s = 0;  ///< With the fixtures that last as long as the host.
  Seconds host_end_s = 0;
  Seconds between_tests_s = 0;
  bool has_a_host_for_each_test = false;
  std::set<std::string> agents;
};

/// Where an ended run's time went, in the terms in which it can be played again.
struct RunCosts {
  std::vector<SourceCosts> sources;
  std::map<std::string, std::uint32_t> slots;  ///< Those that each agent used.
  Seconds before_s = 0;                        ///< Queueing, shipping and set-up, until the first slot had work.
  Seconds after_s = 0;                         ///< From the end of the last test to that of the run.
};

RunCosts costs_of(const RunView& view);

}  // namespace muster
