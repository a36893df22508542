#include "reports/prediction/run_costs.h"

#include <algorithm>
#include <tuple>

namespace muster {
namespace {

// A longer pause between two tests of a slot was a wait for work, which the scheduler decides afresh.
constexpr Seconds longest_overhead_s = 0.02;

class Mean {
 public:
  void add(Seconds value_s) {
    total_s_ += value_s;
    ++count_;
  }

  Seconds value_s() const { return count_ > 0 ? total_s_ / static_cast<double>(count_) : 0; }

 private:
  Seconds total_s_ = 0;
  std::size_t count_ = 0;
};

struct Execution {
  const TestView* test = nullptr;
  const Attempt* attempt = nullptr;
};

/// In each slot, in the order in which they ended.
std::vector<Execution> executions_of(const RunView& view) {
  std::vector<Execution> executions;
  for (const TestView& test : view.tests) {
    for (const AttemptId id : test.attempts) executions.push_back({&test, &view.attempt(id)});
  }
  std::ranges::sort(executions, {}, [](const Execution& execution) {
    const Attempt& attempt = *execution.attempt;
    return std::tuple(std::string_view(attempt.agent), attempt.slot, attempt.started_at + attempt.duration_s);
  });
  return executions;
}

/// Adds up the measurements of one suite's source.
struct SourceSums {
  std::unordered_map<std::string, Seconds> test_s;
  std::unordered_map<std::string, Mean> group_s;
  std::set<std::pair<std::string_view, std::uint64_t>> hosts;
  Mean between_tests_s;
  Seconds all_groups_s = 0;
  std::size_t attempts = 0;

  /// `earlier` is the one before it in its slot.
  void add(const Execution& execution, const Attempt* earlier) {
    const Attempt& attempt = *execution.attempt;
    Seconds own_s = attempt.duration_s;
    if (earlier != nullptr) {
      const Seconds gap_s = attempt.started_at - earlier->started_at - earlier->duration_s;
      // Tests that one host runs side by side count only for what they add.
      if (earlier->host == attempt.host) own_s += std::min(gap_s, 0.0);
      between_tests_s.add(std::clamp(gap_s, 0.0, longest_overhead_s));
    }
    test_s[execution.test->listed.name] += own_s;
    if (attempt.setup_s >= shortest_phase_s) group_s[execution.test->listed.group].add(attempt.setup_s);
    all_groups_s += attempt.setup_s;
    hosts.emplace(attempt.agent, attempt.host);
    ++attempts;
  }
};

void add_tests(const RunView& view, std::vector<SourceSums>& sums, RunCosts& costs) {
  std::vector<std::unordered_map<std::string_view, std::size_t>> repetitions(sums.size());
  for (const TestView& test : view.tests) {
    if (test.attempts.empty() || repetitions[test.source][test.listed.name]++ > 0) continue;
    costs.sources[test.source].tests.push_back(
        {.name = test.listed.name, .group = test.listed.group, .properties = test.listed.traits});
  }
  for (std::size_t index = 0; index < sums.size(); ++index) {
    SourceCosts& source = costs.sources[index];
    source.test_s = std::move(sums[index].test_s);
    for (auto& [name, test_s] : source.test_s) test_s /= static_cast<double>(repetitions[index][name]);
    for (const auto& [group, mean] : sums[index].group_s) source.group_s[group] = mean.value_s();
    source.between_tests_s = sums[index].between_tests_s.value_s();
    source.has_a_host_for_each_test = sums[index].hosts.size() == sums[index].attempts;
  }
}

/// A phase names its suite but not its configuration, so a suite's hosts share one cost.
void add_hosts(const RunView& view, const std::vector<SourceSums>& sums, RunCosts& costs) {
  struct SuiteSums {
    Mean listing_s;
    Seconds starts_s = 0;
    Seconds ends_s = 0;
    std::size_t hosts = 0;
  };
  std::map<std::string, SuiteSums> suites;
  for (const Phase& phase : view.phases) {
    if (!phase.slot) continue;
    SuiteSums& suite = suites[phase.source];
    if (phase.kind == PhaseKind::listing) {
      suite.listing_s.add(phase.duration_s);
    } else {
      (phase.kind == PhaseKind::tear_down ? suite.ends_s : suite.starts_s) += phase.duration_s;
    }
  }
  for (std::size_t index = 0; index < sums.size(); ++index) {
    SuiteSums& suite = suites[view.sources[index].name];
    suite.starts_s -= sums[index].all_groups_s;
    suite.hosts += sums[index].hosts.size();
  }
  for (SourceCosts& source : costs.sources) {
    const SuiteSums& suite = suites[source.source.name];
    const auto hosts = static_cast<double>(std::max<std::size_t>(suite.hosts, 1));
    source.listing_s = suite.listing_s.value_s();
    source.host_start_s = std::max(suite.starts_s, 0.0) / hosts;
    source.host_end_s = suite.ends_s / hosts;
  }
}

/// Agents' clocks differ, and each one's queueing begins at the run's submission.
void add_ends(const RunView& view, const std::vector<Execution>& executions, RunCosts& costs) {
  std::map<std::string_view, Seconds> submitted_at;
  for (const Phase& phase : view.phases) {
    if (phase.kind == PhaseKind::queueing) submitted_at.emplace(phase.agent, phase.started_at);
  }
  const auto in_run = [&](std::string_view agent, Seconds at) {
    return at - submitted_at.try_emplace(agent, view.run.created_at).first->second;
  };
  Seconds first_s = view.run.duration_s;
  Seconds last_s = 0;
  for (const Phase& phase : view.phases) {
    if (phase.slot) first_s = std::min(first_s, in_run(phase.agent, phase.started_at));
  }
  for (const auto& [test, attempt] : executions) {
    first_s = std::min(first_s, in_run(attempt->agent, attempt->started_at));
    last_s = std::max(last_s, in_run(attempt->agent, attempt->started_at) + attempt->duration_s);
  }
  costs.before_s = std::max(first_s, 0.0);
  costs.after_s = std::max(view.run.duration_s - last_s, 0.0);
}

}  // namespace

RunCosts costs_of(const RunView& view) {
  RunCosts costs;
  for (const SourceView& source : view.sources) costs.sources.push_back({source});
  const std::vector<Execution> executions = executions_of(view);
  std::vector<SourceSums> sums(view.sources.size());
  const Attempt* earlier = nullptr;
  for (const Execution& execution : executions) {
    const Attempt& attempt = *execution.attempt;
    if (earlier != nullptr && (earlier->agent != attempt.agent || earlier->slot != attempt.slot)) earlier = nullptr;
    sums[execution.test->source].add(execution, std::exchange(earlier, &attempt));
    costs.sources[execution.test->source].agents.insert(attempt.agent);
    costs.slots[attempt.agent] = attempt.slot + 1;
  }
  add_tests(view, sums, costs);
  add_hosts(view, sums, costs);
  add_ends(view, executions, costs);
  return costs;
}

}  // namespace muster
