#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>

#include "reuse/observing/observation.h"

namespace muster::reuse {

class SuiteRecords;

/// Which of a run's suites have written, and taken in, each of the project's files on this agent. Any thread may use
/// it.
class ProjectTraffic {
 public:
  /// A suite is a member for as long as it lives.
  void join(SuiteRecords* suite);
  void leave(SuiteRecords* suite);
  std::set<SuiteRecords*> members() const;

  /// For each unit that has run.
  void add(const SuiteRecords* suite, const Observation& unit, const Places& places);

  /// Why a unit cannot be reused, if it shares a file with another suite. That completes "it ...". Otherwise empty.
  std::string hand_over(const SuiteRecords* suite, const Findings& unit, const Places& places) const;

  /// What units have made, replaced, added to or removed.
  std::set<std::string> written() const;

 private:
  using SuitesByPath = std::map<std::string, std::set<const SuiteRecords*>>;

  mutable std::mutex mutex_;
  std::set<SuiteRecords*> members_;
  SuitesByPath writers_;
  SuitesByPath readers_;  ///< With the folders above what they took in.
};

}  // namespace muster::reuse
