#include "model/run/history.h"

#include <algorithm>
#include <functional>
#include <string_view>
#include <unordered_map>

namespace muster {
namespace {

constexpr Seconds forget_after_s = 180.0 * 24 * 3600;

template <class Record>
void add_run(Record& known, const Record& result, Seconds unix_time) {
  // A failure often stops early, so it may lengthen an estimate but never shortens one.
  if (known.runs == 0) {
    known.duration_s = result.duration_s;
  } else if (result.failures == 0 || result.duration_s > known.duration_s) {
    known.duration_s = (known.duration_s + result.duration_s) / 2;
  }
  known.runs += result.runs;
  known.failures += result.failures;
  known.flakes += result.flakes;
  known.last_run_at = unix_time;
}

void add_cases(std::vector<CaseHistory>& cases, const std::vector<CaseHistory>& latest, Seconds unix_time) {
  if (latest.empty()) return;
  // Cases may have new names in every run.
  const std::size_t most = std::max(cases.size(), 2 * latest.size());
  cases.reserve(cases.size() + latest.size());  // Keeps the views below valid.
  std::unordered_map<std::string_view, CaseHistory*> by_suffix(cases.capacity());
  for (CaseHistory& known : cases) by_suffix.emplace(known.suffix, &known);
  for (const CaseHistory& result : latest) {
    CaseHistory*& known = by_suffix[result.suffix];
    if (known == nullptr) known = &cases.emplace_back(CaseHistory{.suffix = result.suffix});
    add_run(*known, result, unix_time);
  }
  std::erase_if(cases, [&](const CaseHistory& known) { return known.last_run_at < unix_time - forget_after_s; });
  if (cases.size() <= most) return;
  std::ranges::stable_sort(cases, std::greater(), &CaseHistory::last_run_at);
  cases.resize(most);
}

void add(TestHistory& known, const TestHistory& result, Seconds unix_time) {
  add_run(known, result, unix_time);
  // Only the first test of its group in each host sees the set-up, so an old reading fades instead of vanishing.
  known.setup_s = std::max(result.setup_s, known.setup_s / 2);
  known.failed_last = result.failed_last;
  known.only_cases_count = result.only_cases_count;
  add_cases(known.cases, result.cases, unix_time);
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
    add(*known, result, unix_time);
  }
  std::erase_if(tests, [&](const TestHistory& test) { return test.last_run_at < unix_time - forget_after_s; });
}

}  // namespace muster
