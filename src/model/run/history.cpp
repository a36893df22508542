#include "model/run/history.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>

namespace muster {
namespace {

constexpr Seconds forget_after_s = 180.0 * 24 * 3600;

void add(TestHistory& known, const TestHistory& result) {
  // A failure often stops early, so it may lengthen an estimate but never shortens one.
  if (known.runs == 0) {
    known.duration_s = result.duration_s;
  } else if (result.failures == 0 || result.duration_s > known.duration_s) {
    known.duration_s = (known.duration_s + result.duration_s) / 2;
  }
  // Only the first test of its group in each host sees the set-up, so an old reading fades instead of vanishing.
  known.setup_s = std::max(result.setup_s, known.setup_s / 2);
  known.failed_last = result.failed_last;
  known.runs += result.runs;
  known.failures += result.failures;
  known.flakes += result.flakes;
}

}  // namespace

void merge(History& history, const History& latest, Seconds unix_time) {
  std::vector<TestHistory>& tests = history.tests;
  tests.reserve(tests.size() + latest.tests.size());  // Keeps the views below valid.
  std::unordered_map<std::string_view, TestHistory*> by_name(tests.capacity());
  for (TestHistory& test : tests) by_name.emplace(test.name, &test);
  for (const TestHistory& result : latest.tests) {
    TestHistory*& known = by_name[result.name];
    if (known == nullptr) known = &tests.emplace_back(TestHistory{.name = result.name});
    add(*known, result);
    known->last_run_at = unix_time;
  }
  std::erase_if(tests, [&](const TestHistory& test) { return test.last_run_at < unix_time - forget_after_s; });
}

}  // namespace muster
