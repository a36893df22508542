#pragma once

// gtest_discover_tests and its like make an entry, and so a process, for each case of a program. Under
// `--isolate source` those entries run as batches of that program instead.

#include <atomic>
#include <map>
#include <memory>
#include <vector>

#include "runners/ctest/entry.h"
#include "runners/runner.h"

namespace muster::ctest {

/// The entries that name one case of a framework's program, and have no property that ties them to others.
class DiscoveredCases {
 public:
  bool has(const Entry& entry, const std::string& program);

 private:
  std::map<std::string, bool> is_catch2_;
};

/// Takes out of `entries` those that can share processes, in groups that have one command but for the case.
std::vector<std::vector<Entry>> take_mergeable(std::vector<Entry>& entries);

/// The tests of one such group. Their selectors are their names in the program.
std::vector<TestCase> merged_tests(const std::vector<Entry>& group);

/// A host for the group that `member` belongs to.
std::unique_ptr<Host> open_merged_host(const Entry& member, const SuiteContext& context, const Slot& slot);

/// Notices when most of a run's time goes on starting the same programs again and again.
class MergeAdvice {
 public:
  void add(const Entry& entry, Seconds took_s, std::string_view output);
  void give(Job& job) const;

 private:
  std::atomic<Seconds> total_s_ = 0;
  std::atomic<Seconds> starting_s_ = 0;
  std::atomic<std::size_t> cases_ = 0;
};

}  // namespace muster::ctest
