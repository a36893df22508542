#pragma once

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

 private:
  bool has_filter_;
  Filter filter_;
  std::vector<Filter> quarantines_;
};

}  // namespace muster
