#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "model/plan/filter.h"
#include "model/plan/plan.h"
#include "model/run/events.h"

namespace muster {

/// Applies a plan's filter and quarantines to cases, which are known only once their test has run.
class CaseSelector {
 public:
  explicit CaseSelector(const Plan& plan);

  /// Whether `apply` may ask for a test's properties.
  bool has_conditions() const { return has_filter_ || !quarantines_.empty(); }

  /// Leaves out the cases that the filter does not select, and marks the quarantined ones.
  void apply(const TestCase& test, std::string_view source, Attempt& attempt) const;

  /// The names of the cases that the plan asks for, and that an attempt lacks although nothing in it fails the run.
  /// Call it before `apply`.
  Strings missing(const TestCase& test, const std::string& source, const StringMap& configuration,
                  const Attempt& attempt) const;

 private:
  bool is_quarantined(const TestCase& test, std::string_view source, const CaseAttempt& ended) const;

  bool has_filter_;
  Filter filter_;
  std::vector<Filter> quarantines_;
  std::multimap<std::string_view, const NamedTest*> naming_cases_;
};

}  // namespace muster
