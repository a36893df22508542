#include "scheduling/select/discovery.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <unordered_map>

#include "model/native_order.h"
#include "model/plan/features.h"
#include "model/traits.h"

namespace muster {

namespace {

/// Runs share the controller's memory. Some of it is kept for small runs, so that a large one shuts nobody out.
bool lab_has_room(const LabState& lab, const Ledger& own, std::size_t tests) {
  constexpr std::size_t small_run = 50'000;
  constexpr std::size_t kept_for_small_runs = 500'000;
  std::size_t held = tests;
  for (const Ledger* ledger : lab.ledgers) held += ledger == &own ? 0 : ledger->size();
  return held <= most_tests_in_a_run + (tests <= small_run ? kept_for_small_runs : 0);
}

Problem different_listings(const Source& source, const std::string& agent, std::size_t tests,
                           const std::string& details) {
  return {Severity::incomplete, source.title,
          fmt::format("agents list different tests: {} has {}, and {} has {}", source.listed_by, source.sketch.size(),
                      agent, tests),
          details + "hint: give the agents the same packages, or choose among them with --require or --matrix", agent};
}

void add_cases(TestHistory& result, const Ledger& ledger, TestId test) {
  const std::vector<CaseVerdict> cases = ledger.account().verdict_for(test, ledger[test].outcome, {}).cases;
  result.only_cases_count = !cases.empty() && std::ranges::count(cases, "", &CaseVerdict::suffix) == 0;
  for (const CaseVerdict& one : cases) {
    if (one.suffix.empty() || one.outcome == Outcome::not_run) continue;
    result.cases.push_back({.suffix = one.suffix,
                            .duration_s = ledger.duration_of_case(test, one.suffix),
                            .runs = 1,
                            .failures = is_failure(one.outcome) ? 1U : 0U,
                            .flakes = one.outcome == Outcome::flaky ? 1U : 0U});
  }
}

}  // namespace

TestDiscovery::TestDiscovery(const Plan& plan, std::vector<History> history, const LabState& lab, Ledger& ledger,
                             Backlog& backlog, Units& units)
    : plan_(plan), lab_(lab), ledger_(ledger), backlog_(backlog), units_(units), selector_(plan) {
  for (History& known : history) history_[{known.source, known.configuration}] = std::move(known.tests);
  for (std::uint32_t suite = 0; suite < plan.suites.size(); ++suite) {
    for (const Configuration& configuration : plan.suites[suite].configurations) add_source(suite, configuration);
  }
  unlisted_ = sources_.size();
  for (const Source& source : sources_) listings_.push_back({source.title, source.require});
  begin_account();
  report_missing_sources();
  for (SourceId id = 0; id < sources_.size() && !refused_; ++id) {
    const std::vector<TestCase>& tests = plan.suites[sources_[id].suite].tests;
    // Only an agent can say which of them would be reused.
    if (tests.empty() || (plan.reuse != Reuse::off && plan.purpose == Purpose::list)) continue;
    expectations_.add_listing(plan.suites[sources_[id].suite], sources_[id].configuration, tests, true);
    accept(id, tests, true);
  }
}

void TestDiscovery::begin_account() {
  RunBegan began{plan_.purpose == Purpose::run, plan_.minimum_tests, plan_.retry.fail_on_flaky};
  began.may_reuse = plan_.reuse != Reuse::off;
  for (const Source& source : sources_) began.awaited.push_back(listing_step(source.title));
  if (began.runs_tests && !plan_.run_scripts.setup.empty()) began.awaited.emplace_back(set_up_step);
  if (began.runs_tests && !plan_.run_scripts.cleanup.empty()) began.awaited.emplace_back(clean_up_step);
  ledger_.publish(std::move(began));
}

/// Such as the configuration of an agent that has gone, in a run on every agent.
void TestDiscovery::report_missing_sources() {
  std::set<std::pair<std::string, StringMap>> checked;
  for (const NamedTest& test : plan_.only) {
    const auto holds_it = [&](const Source& source) {
      return test.is_in(plan_.suites[source.suite].name, source.configuration);
    };
    if (!checked.emplace(test.source, test.configuration).second || std::ranges::any_of(sources_, holds_it)) continue;
    ledger_.report({Severity::incomplete, test.source,
                    fmt::format("this run was to repeat tests in the configuration {}, which it does not have",
                                describe(test.configuration)),
                    "hint: connect that agent, or run the whole target again"});
  }
}

void TestDiscovery::add_source(std::uint32_t suite, const Configuration& configuration) {
  const std::string& name = plan_.suites[suite].name;
  const StringMap& values = configuration.values;
  const auto is_named = [&](const NamedTest& test) { return test.is_in(name, values); };
  if (!plan_.only.empty() && std::ranges::none_of(plan_.only, is_named)) return;
  Strings require = with_features(plan_.suites[suite].require, plan_);
  require.insert(require.end(), configuration.require.begin(), configuration.require.end());
  sources_.push_back(
      {suite, values, values.empty() ? name : fmt::format("{} [{}]", name, describe(values)), std::move(require)});
}

void TestDiscovery::queue_discovery() {
  for (SourceId id = 0; id < sources_.size(); ++id) {
    if (!sources_[id].is_listed) units_.add_discovery(id, sources_[id].require);
  }
}

void TestDiscovery::replay(SourceListed listed) {
  if (listed.unreachable.empty()) {
    check_listing(listed);
    accept(listed.source, std::move(listed.tests), listed.one_at_a_time);
  } else {
    unreachable(listed.source, listed.unreachable);
  }
}

bool TestDiscovery::may_skip_listing(SourceId source) const {
  const Suite& suite = plan_.suites[sources_[source].suite];
  const bool treats_tests_apart = !plan_.rules.empty() || plan_.retry.retries > 0 || plan_.fail_fast ||
                                  !plan_.collectors.empty() || !suite.order.empty() ||
                                  suite.isolation == Isolation::test || suite.isolation == Isolation::group;
  const bool repeats = plan_.repeat > 1 || !sources_[source].configuration.empty();
  return lab_.is_private && plan_.reuse == Reuse::off && !divides_in_advance() && !selects_tests() &&
         !treats_tests_apart && !repeats;
}

std::size_t TestDiscovery::expected_agents(SourceId source) {
  constexpr std::size_t without_history = 8;
  const bool stays_whole =
      plan_.slicing.mode == Slicing::assembly || !plan_.suites[sources_[source].suite].order.empty();
  if (plan_.purpose != Purpose::run || plan_.replay || selects_tests() || stays_whole) return 1;
  const std::size_t known = history_of(source).size();
  return known > 0 ? known : without_history;
}

TestId TestDiscovery::add_unlisted(LaneId lane, TestCase test) {
  Source& origin = sources_[backlog_.terms(lane).source];
  origin.has_unlisted_tests = true;
  ledger_.publish(TestsListed{plan_.suites[origin.suite].name,
                              origin.configuration,
                              {{.name = test.name, .group = test.group, .traits = traits_of(test)}}});
  test.properties = {};
  return units_.add_unlisted_test(lane, std::move(test));
}

const std::vector<TestHistory>& TestDiscovery::history_of(SourceId source) {
  static const std::vector<TestHistory> none;
  const std::string& suite = plan_.suites[sources_[source].suite].name;
  const auto own = history_.find({suite, describe(sources_[source].configuration)});
  if (own != history_.end()) return own->second;
  // The same tests tend to be long in every configuration.
  const std::vector<TestHistory>* fullest = &none;
  for (auto other = history_.lower_bound({suite, ""}); other != history_.end() && other->first.first == suite;
       ++other) {
    if (other->second.size() > fullest->size()) fullest = &other->second;
  }
  return *fullest;
}

Seconds TestDiscovery::expected_s(SourceId source) {
  Seconds total_s = 0;
  for (const TestHistory& test : history_of(source)) total_s += test.duration_s;
  return total_s;
}

void TestDiscovery::recall_history(SourceId source, std::vector<SelectedTest>& tests) {
  const std::vector<TestHistory>& past = history_of(source);
  std::unordered_map<std::string_view, const TestHistory*> by_name(past.size());
  for (const TestHistory& test : past) by_name.emplace(test.name, &test);
  std::unordered_map<std::string_view, Seconds> timings;
  for (const Timing& timing : plan_.timings) timings.emplace(timing.name, timing.duration_s);
  for (SelectedTest& selected : tests) {
    const auto& constraints = selected.test.constraints;
    if (constraints && constraints->cost_s > 0) selected.expected_s = constraints->cost_s;
    if (const auto known = by_name.find(selected.test.name); known != by_name.end()) {
      selected.expected_s = known->second->duration_s;
      selected.setup_s = known->second->setup_s;
      selected.failed_last = known->second->failed_last;
    }
    if (const auto given = timings.find(selected.test.name); given != timings.end())
      selected.expected_s = given->second;
    if (selected.test.is_reusable && plan_.shard.count == 1) selected.expected_s = 0;
  }
}

bool TestDiscovery::selects_tests() const {
  return !trim(plan_.filter).empty() || !plan_.only.empty() || !plan_.required_tests.empty();
}

bool TestDiscovery::divides_in_advance() const {
  return plan_.slicing.mode != Slicing::automatic || plan_.shard.count > 1 || plan_.purpose != Purpose::run;
}

void TestDiscovery::listed(SourceListed listed) {
  if (ledger_.is_resumable()) ledger_.checkpoint(listed);
  replay(std::move(listed));
}

void TestDiscovery::check_listing(const SourceListed& listed) {
  Source& source = sources_[listed.source];
  source.digest = listed.digest;
  source.listed_by = listed.agent;
  if (!lab_.is_private) source.sketch = ListingSketch(listed.tests);

  const Suite& suite = plan_.suites[source.suite];
  const bool has_tests = !listed.tests.empty() || listed.filtered || source.has_unlisted_tests;
  expectations_.add_listing(suite, source.configuration, listed.tests, has_tests);
  const bool may_be_empty = !suite.found_in.empty() && !suite.expects_tests;
  // A listing that failed has said why it is empty.
  if (!has_tests && !may_be_empty && !ledger_.account().has_failed()) {
    ledger_.report({Severity::no_tests, source.title, "it has no tests",
                    "hint: check that the framework finds its tests, or leave this target out"});
  }
  report_missing(source, selector_.missing(suite, source.configuration, listed.tests));
}

void TestDiscovery::select_cases(TestId test, Attempt& attempt) {
  const Ledger::Entry& entry = ledger_[test];
  const Source& source = sources_[entry.source];
  const std::string& suite = plan_.suites[source.suite].name;
  report_missing(source, selector_.cases().missing(entry.test, suite, source.configuration, attempt));
  selector_.cases().apply(entry.test, suite, attempt);
}

void TestDiscovery::report_missing(const Source& source, const Strings& names) {
  if (names.empty()) return;
  ledger_.report({Severity::incomplete, source.title,
                  fmt::format("it no longer has {} that this run was to repeat", counted(names.size(), "test")),
                  join(names, "\n") + "\nhint: run the whole target again"});
}

Problem TestDiscovery::disagreement(SourceId source, const std::string& agent, const std::vector<TestCase>& found) {
  Source& origin = sources_[source];
  origin.disagreeing_agents.insert(agent);
  Strings theirs;
  for (const TestCase& test : found) theirs.push_back(test.name);
  std::set<std::string> ours;
  for (TestId test = 0; test < ledger_.size(); ++test) {
    if (ledger_[test].source == source) ours.insert(ledger_[test].test.name);
  }
  std::string output;
  for (const std::string& name : origin.sketch.lacks(theirs)) output += fmt::format("only on {}: {}\n", agent, name);
  for (const std::string& name : ListingSketch(found).lacks({ours.begin(), ours.end()}))
    output += fmt::format("only on {}: {}\n", origin.listed_by, name);
  return different_listings(origin, agent, found.size(), output);
}

void TestDiscovery::compare(SourceId source, const std::string& agent, const ListedAhead& found) {
  Source& origin = sources_[source];
  const bool differs = !origin.digest.empty() && !found.digest.empty() && found.digest != origin.digest;
  if (!differs || !origin.disagreeing_agents.insert(agent).second) return;
  const std::string advice = fmt::format("hint: `muster list --remote --require name={}` shows its tests\n", agent);
  ledger_.report(different_listings(origin, agent, found.tests, advice));
}

void TestDiscovery::refuse() {
  refused_ = true;
  for (Listing& listing : listings_) listing.tests = {};
  ledger_.report({Severity::incomplete, "", "a run has at most 2,000,000 tests, counting each repeat and configuration",
                  "hint: narrow it with --filter, or lower --repeat"});
}

void TestDiscovery::accept(SourceId source, std::vector<TestCase> found, bool one_at_a_time) {
  if (refused_) return;
  sources_[source].is_listed = true;
  const Source& origin = sources_[source];
  const Suite& suite = plan_.suites[origin.suite];
  if (suite.configurations.size() > 1) found_for_siblings_.try_emplace(origin.suite, found);
  const bool is_isolated = suite.isolation == Isolation::test || suite.isolation == Isolation::group;
  backlog_.pace(source).recallable = one_at_a_time || is_isolated;
  backlog_.pace(source).keeps_order = keeps_native_order(suite) && (found.empty() || !found.front().is_observed);
  listings_[source].tests = selector_.select(suite, origin.configuration, std::move(found));
  const std::size_t selected = listings_[source].tests.size();
  planned_tests_ += std::max(selected, selected * plan_.repeat / plan_.shard.count);
  if (planned_tests_ > most_tests_in_a_run) return refuse();
  ledger_.publish(StepEnded{listing_step(origin.title)});
  recall_history(source, listings_[source].tests);
  if (!divides_in_advance()) admit(source, {});
  if (--unlisted_ > 0) return;

  history_.clear();
  found_for_siblings_.clear();
  // A rerun lists only some sources, and a listing that failed has said why it lacks tests.
  if (plan_.only.empty() && unreachable_.empty() && !ledger_.account().has_failed()) {
    for (const Problem& problem : expectations_.unmet()) ledger_.report(problem);
  }
  if (divides_in_advance()) divide();
}

void TestDiscovery::unreachable(SourceId source, const std::string& reason) {
  unreachable_[source] = reason;
  const auto sibling = found_for_siblings_.find(sources_[source].suite);
  ledger_.checkpoint(SourceListed{.source = source, .unreachable = reason});
  accept(source, sibling != found_for_siblings_.end() ? sibling->second : std::vector<TestCase>(), false);
}

void TestDiscovery::divide() {
  if (plan_.shard.count > 1) {
    ledger_.publish(keep_shard(listings_, plan_));
  }
  // A shard is already its slice, and one machine's slots share work best without pins. A resumed run
  // does not know its agents yet, so it shares the rest as `auto` does.
  const bool pinned = plan_.slicing.mode != Slicing::automatic && !lab_.is_private && !units_.is_paused();
  std::vector<PinId> slices;
  if (pinned || plan_.purpose == Purpose::dry_run) {
    Division division = assign_slices(listings_, plan_.slicing, lab_.fleet, lab_.is_private);
    slices.reserve(division.agents.size());
    for (const std::optional<AgentId> agent : division.agents) slices.push_back(backlog_.pin_for_slice(agent));
    ledger_.publish(std::move(division.summary));
  }
  for (SourceId source = 0; source < sources_.size(); ++source) admit(source, slices);
}

void TestDiscovery::flush() {
  // Without every source, there is no telling which tests belong to this shard.
  if (plan_.shard.count > 1) return;
  for (SourceId source = 0; source < sources_.size(); ++source) admit(source, {});
}

void TestDiscovery::admit(SourceId source, const std::vector<PinId>& slices) {
  std::vector<SelectedTest> tests = std::exchange(listings_[source].tests, {});
  if (tests.empty()) return;
  const std::size_t total = ledger_.size() + (tests.size() * plan_.repeat);
  if (total > most_tests_in_a_run) return refuse();
  if (!lab_has_room(lab_, ledger_, total)) {
    refused_ = true;
    for (Listing& listing : listings_) listing.tests = {};
    ledger_.report({Severity::incomplete, "", "the runs in progress would together have over 2,000,000 tests",
                    "hint: run it again when the other large runs have ended, or narrow it with --filter"});
    return;
  }
  const Source& origin = sources_[source];
  const auto unreachable = unreachable_.find(source);
  for (std::uint32_t round = 1; round <= plan_.repeat; ++round) {
    const std::uint32_t repetition = plan_.repeat > 1 ? round : 0;
    TestsListed event{plan_.suites[origin.suite].name, origin.configuration};
    event.tests.reserve(tests.size());
    for (const SelectedTest& selected : tests) {
      event.tests.push_back({selected.test.name, selected.test.group, repetition, selected.quarantined, selected.traits,
                             selected.test.why_it_runs});
    }
    ledger_.publish(std::move(event));
    if (plan_.purpose != Purpose::run || unreachable != unreachable_.end()) {
      for (const SelectedTest& selected : tests) {
        const TestId test = ledger_.add({.test = selected.test, .source = source});
        if (plan_.purpose == Purpose::run) ledger_.settle(test, unreachable->second);
      }
      continue;
    }
    std::vector<SelectedTest> spare = round < plan_.repeat ? tests : std::vector<SelectedTest>();
    units_.add_tests({.source = source, .repetition = repetition}, origin.require,
                     std::exchange(tests, std::move(spare)), slices);
  }
}

std::vector<History> TestDiscovery::results() const {
  std::vector<History> results;
  results.reserve(sources_.size());
  for (const Source& source : sources_) {
    results.push_back({plan_.suites[source.suite].name, describe(source.configuration)});
  }
  for (TestId test = 0; test < ledger_.size(); ++test) {
    const Ledger::Entry& entry = ledger_[test];
    if (entry.attempts == 0 || entry.is_reused || entry.outcome == Outcome::not_run) continue;
    results[entry.source].tests.push_back({.name = entry.test.name,
                                           .duration_s = entry.duration_s,
                                           .setup_s = entry.setup_s,
                                           .failed_last = is_failure_or_flaky(entry.outcome),
                                           .runs = 1,
                                           .failures = is_failure(entry.outcome) ? 1U : 0U,
                                           .flakes = entry.outcome == Outcome::flaky ? 1U : 0U});
    add_cases(results[entry.source].tests.back(), ledger_, test);
  }
  std::erase_if(results, [](const History& history) { return history.tests.empty(); });
  return results;
}

}  // namespace muster
