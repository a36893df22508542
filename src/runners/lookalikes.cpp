#include "runners/lookalikes.h"

#include <boost/pending/disjoint_sets.hpp>

namespace muster {

void keep_together(std::vector<TestCase>& tests, const Lookalikes& lookalikes) {
  if (lookalikes.empty()) return;
  boost::disjoint_sets_with_storage<> sets(tests.size());
  for (const auto& [asked, other] : lookalikes) {
    if (asked == other) continue;
    sets.union_set(asked, other);
    tests[asked].constrain().pulls_in.push_back(static_cast<std::uint32_t>(other));
  }
  for (std::size_t position = 0; position < tests.size(); ++position) {
    const std::size_t leader = sets.find_set(position);
    if (leader != position) tests[position].together = tests[leader].together = std::to_string(leader);
  }
}

}  // namespace muster
