#pragma once

#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "model/plan/filter.h"
#include "model/plan/plan.h"
#include "model/run/events.h"

namespace muster {

/// What a plan expects of its listings taken together, which can be judged only once all are in.
class Expectations {
 public:
  explicit Expectations(const Plan& plan);

  /// `has_tests` also holds if the framework's own filter took them all.
  void add_listing(const Suite& suite, const StringMap& configuration, const std::vector<TestCase>& tests,
                   bool has_tests);

  std::vector<Problem> unmet() const;

 private:
  void add_unknown_properties(const std::string& filter, bool quarantines, std::vector<Problem>& problems) const;

  const Plan& plan_;
  std::set<std::string> properties_;  ///< Those that some test has.
  std::map<std::string, Filter> unmatched_;
  std::map<std::pair<std::string, StringMap>, bool> place_has_tests_;
};

}  // namespace muster
