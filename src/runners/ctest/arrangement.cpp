#include "runners/ctest/arrangement.h"

#include <algorithm>
#include <boost/pending/disjoint_sets.hpp>

#include <set>
#include "base/error.h"
#include "runners/ctest/resources.h"

namespace muster::ctest {
namespace {

using Positions = std::vector<std::uint32_t>;
using Index = std::map<std::string, Positions>;

TestCase test_for(const Entry& entry) {
  TestCase test{.name = entry.name, .selector = pack(entry)};
  for (const std::string& label : entry.list("LABELS")) test.properties.push_back({"TestCategory", label});
  if (entry.has("DISABLED")) test.constrain().skip_reason = "disabled";
  if (entry.has("RUN_SERIAL")) test.constrain().alone = true;
  if (const double cost = entry.number("COST").value_or(0); cost > 0) test.constrain().cost_s = cost;
  if (const double slots = entry.number("PROCESSORS").value_or(1); slots > 1) {
    test.constrain().slots = static_cast<std::uint32_t>(slots);
  }
  if (const Seconds limit = entry.number("TIMEOUT").value_or(0); limit > 0) {
    // The host sees to the two limits of TIMEOUT_AFTER_MATCH, and the agent must leave it room for both.
    test.constrain().timeout_s = limit + entry.number("TIMEOUT_AFTER_MATCH").value_or(0);
  }
  for (const std::string& name : entry.list("RESOURCE_LOCK")) test.constrain().locks.push_back({name, LockScope::run});
  for (const Lock& lock : resource_locks(entry)) test.constrain().locks.push_back(lock);
  return test;
}

Positions look_up(const Index& index, const Strings& keys) {
  Positions positions;
  for (const std::string& key : keys) {
    if (const auto found = index.find(key); found != index.end()) {
      positions.insert(positions.end(), found->second.begin(), found->second.end());
    }
  }
  return positions;
}

/// CTest has already turned the order that fixtures imply into DEPENDS.
void link(const std::vector<Entry>& entries, std::vector<TestCase>& tests) {
  Index named;
  Index set_ups;
  Index clean_ups;
  for (std::uint32_t position = 0; position < entries.size(); ++position) {
    named[entries[position].name].push_back(position);
    for (const std::string& fixture : entries[position].list("FIXTURES_SETUP")) set_ups[fixture].push_back(position);
    for (const std::string& fixture : entries[position].list("FIXTURES_CLEANUP"))
      clean_ups[fixture].push_back(position);
  }
  for (std::uint32_t position = 0; position < entries.size(); ++position) {
    const Entry& entry = entries[position];
    if (!entry.has("DEPENDS") && !entry.has("FIXTURES_REQUIRED")) continue;
    Constraints& constraints = tests[position].constrain();
    constraints.after = look_up(named, entry.list("DEPENDS"));
    constraints.needs = look_up(set_ups, entry.list("FIXTURES_REQUIRED"));
    constraints.pulls_in = look_up(clean_ups, entry.list("FIXTURES_REQUIRED"));
    constraints.pulls_in.insert(constraints.pulls_in.end(), constraints.needs.begin(), constraints.needs.end());
  }
}

/// A test that comes after another usually reads what that one left on the disk.
void colocate(std::vector<TestCase>& tests) {
  boost::disjoint_sets_with_storage<> sets(tests.size());
  for (std::size_t position = 0; position < tests.size(); ++position) {
    if (!tests[position].constraints) continue;
    for (const std::size_t earlier : tests[position].constraints->after) sets.union_set(position, earlier);
  }
  for (std::size_t position = 0; position < tests.size(); ++position) {
    const std::size_t leader = sets.find_set(position);
    if (leader != position)
      tests[position].constrain().colocate = tests[leader].constrain().colocate = tests[leader].name;
  }
}

/// CTest checks this only when it runs the tests.
void refuse_circles(const std::vector<TestCase>& tests) {
  std::vector<std::size_t> awaited(tests.size());
  std::vector<Positions> followers(tests.size());
  Positions free;
  for (std::uint32_t position = 0; position < tests.size(); ++position) {
    if (const auto& constraints = tests[position].constraints) {
      awaited[position] = constraints->after.size();
      for (const std::uint32_t earlier : constraints->after) followers[earlier].push_back(position);
    }
    if (awaited[position] == 0) free.push_back(position);
  }
  for (std::size_t next = 0; next < free.size(); ++next) {
    for (const std::uint32_t follower : followers[free[next]]) {
      if (--awaited[follower] == 0) free.push_back(follower);
    }
  }
  const auto stuck = std::ranges::find_if(awaited, [](std::size_t count) { return count > 0; });
  if (stuck == awaited.end()) return;
  throw InputError(tests[stuck - awaited.begin()].name + " waits for tests that wait for each other",
                   "break the circle in their DEPENDS and fixtures");
}

}  // namespace

std::vector<TestCase> arrange(const std::vector<Entry>& entries) {
  std::vector<TestCase> tests;
  tests.reserve(entries.size());
  std::set<std::string> awaited;
  for (const Entry& entry : entries) awaited.insert(entry.list("DEPENDS").begin(), entry.list("DEPENDS").end());
  for (Entry entry : entries) {
    if (awaited.contains(entry.name)) entry.properties[awaited_property] = {"true"};
    tests.push_back(test_for(entry));
  }
  link(entries, tests);
  refuse_circles(tests);
  colocate(tests);
  return tests;
}

}  // namespace muster::ctest
