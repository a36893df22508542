#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/plan/filter.h"
#include "model/plan/plan.h"
#include "scheduling/select/case_selection.h"

namespace muster {

struct SelectedTest {
  TestCase test;
  std::uint32_t position = 0;  ///< In the order of discovery.
  bool quarantined = false;
  std::optional<Seconds> expected_s;
  Seconds setup_s = 0;
  bool failed_last = false;
  std::optional<std::uint32_t> slice;
  std::vector<Property> traits;
};

/// Adds `extra` to `constraints`, keeping the stricter of each.
void tighten(Constraints& constraints, const Constraints& extra);

/// Gives the test constraints of its own, since a plan's tests are shared by all its configurations.
Constraints& own_constraints(TestCase& test);

/// Applies a plan's filter and rules to what discovery found.
class Selector {
 public:
  explicit Selector(const Plan& plan);

  std::vector<SelectedTest> select(const Suite& suite, const StringMap& configuration, std::vector<TestCase> found);

  /// The tests that the plan asks for by name, and that were not found.
  Strings missing(const Suite& suite, const StringMap& configuration, const std::vector<TestCase>& found) const;

  const CaseSelector& cases() const { return cases_; }

 private:
  std::vector<std::uint32_t> choose(const Suite& suite, const StringMap& configuration,
                                    const std::vector<TestCase>& found) const;
  void apply_rules(const Suite& suite, SelectedTest& selected) const;

  const Plan& plan_;
  Filter filter_;
  CaseSelector cases_;
  std::vector<Filter> rule_filters_;
};

}  // namespace muster
