#pragma once

// The tests whose failures a project's runs forgive for a time.

#include <string>
#include <vector>

#include "base/time.h"
#include "store/sql/database.h"

namespace muster::quarantines {

struct Quarantine {
  std::string project;
  std::string source;
  std::string name;
  std::string reason;
  std::string last_day;  ///< As in "2027-01-31", in UTC.
  std::string author;
  Seconds created_at = 0;
  std::string folder;  ///< It holds for the runs with this value of the label `folder`.
};

/// The day of a time, in the form of `last_day`.
std::string day_of(Seconds unix_time);

/// That of the project's latest run in which the test failed, or else of the latest that had it.
std::string folder_of_test(Database& database, const Quarantine& quarantine);

/// Replaces the test's earlier one.
void save(Database& database, const Quarantine& quarantine);

/// Says whether there was one.
bool lift(Database& database, const std::string& project, const std::string& source, const std::string& name);

std::vector<Quarantine> in_effect(Database& database, const std::string& project, Seconds at);

}  // namespace muster::quarantines
