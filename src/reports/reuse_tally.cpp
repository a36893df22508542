#include "reports/reuse_tally.h"

#include <fmt/core.h>

namespace muster {

bool is_reused(const RunView& view, const TestView& test) {
  return !test.attempts.empty() && view.attempt(test.attempts.back()).reused_from != 0;
}

std::optional<ReuseTally> reuse_tally_of(const RunView& view) {
  if (!view.rules || !view.rules->may_reuse) return std::nullopt;
  ReuseTally tally;
  for (const TestView& test : view.results()) {
    if (!test.attempts.empty()) ++(is_reused(view, test) ? tally.reused : tally.ran);
  }
  for (const TestView& test : view.tests) {
    if (!test.attempts.empty()) tally.saved_s += view.attempt(test.attempts.back()).saved_s;
  }
  return tally;
}

std::string describe(const ReuseTally& tally) {
  const std::string counts = fmt::format("{} ran and {} reused", tally.ran, tally.reused);
  return tally.reused == 0 ? counts
                           : fmt::format("{}, which saved {} of test time", counts, format_duration(tally.saved_s));
}

}  // namespace muster
