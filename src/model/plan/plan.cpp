#include "model/plan/plan.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/error.h"
#include "model/load/plan.h"
#include "model/plan/attributes.h"
#include "model/plan/features.h"
#include "model/plan/filter.h"

namespace muster {
namespace {

void check(bool holds, const std::string& otherwise) {
  if (!holds) throw InputError(otherwise);
}

void check_requirements(const Strings& requirements) {
  for (const std::string& text : requirements) static_cast<void>(Requirement(text));
}

void check_constraints(const Constraints& constraints) {
  check_requirements(constraints.require);
  for (const Lock& lock : constraints.locks) {
    check(lock.amount >= 1 && lock.amount <= lock.capacity,
          fmt::format("a test needs {} of \"{}\", of which there are {}", lock.amount, lock.name, lock.capacity));
  }
}

std::size_t position_of(const std::string& name, const Strings& names, std::string_view what) {
  const auto found = std::ranges::find(names, lower(name));
  if (found == names.end()) throw InputError(fmt::format("\"{}\" is not a {}", name, what), suggestion(name, names));
  return static_cast<std::size_t>(found - names.begin());
}

}  // namespace

std::string describe(const StringMap& configuration) {
  Strings parts;
  for (const auto& [key, value] : configuration) parts.push_back(fmt::format("{}={}", key, value));
  return join(parts, ",");
}

Isolation isolation_named(const std::string& name) {
  return static_cast<Isolation>(position_of(name, {"native", "test", "class", "source"}, "kind of isolation"));
}

Slicing slicing_named(const std::string& name) {
  return static_cast<Slicing>(position_of(name, {"auto", "count", "time", "assembly", "bucket"}, "way of slicing"));
}

void validate(const Plan& plan) {
  check_features(plan, "the controller");
  if (plan.load) validate(*plan.load);
  static_cast<void>(Filter(plan.filter));
  check(plan.shard.index >= 1 && plan.shard.index <= plan.shard.count,
        fmt::format("there is no shard {} of {}; they count from 1", plan.shard.index, plan.shard.count));
  check(plan.shard.count <= 100'000, "a run has at most 100,000 shards");
  check(plan.repeat >= 1 && plan.repeat <= 100'000, "tests repeat between 1 and 100,000 times");
  check(plan.retry.retries <= 100, "a test is retried at most 100 times");
  check(plan.project.size() <= 200, "a project's name has at most 200 bytes");
  for (const Rule& rule : plan.rules) {
    static_cast<void>(Filter(rule.filter));
    check_constraints(rule.constraints);
  }
  std::size_t sources = 0;
  for (const Suite& suite : plan.suites) sources += suite.configurations.size();
  check(sources <= 100'000, "a run has at most 100,000 suites times configurations");
  for (const Suite& suite : plan.suites) {
    check(!suite.configurations.empty(), fmt::format("every configuration of {} is excluded", suite.name));
    check_requirements(suite.require);
    for (const Configuration& configuration : suite.configurations) check_requirements(configuration.require);
    for (const TestCase& test : suite.tests) {
      if (test.constraints) check_constraints(*test.constraints);
    }
  }
}

}  // namespace muster
