#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include <set>
#include "model/listing_comparison.h"
#include "model/messages.h"
#include "model/run/history.h"
#include "scheduling/fleet/lab_state.h"
#include "scheduling/queue/units.h"
#include "scheduling/select/expectations.h"
#include "scheduling/select/slice_assignment.h"

namespace muster {

/// One suite in one configuration.
struct Source {
  std::uint32_t suite = 0;
  StringMap configuration;
  std::string title;  ///< "shop_tests [browser=edge]".
  Strings require;
  bool is_listed = false;
  std::string digest;  ///< Of its listing, unless the plan lists it.
  std::string listed_by;
  ListingSketch sketch;
  std::set<std::string> disagreeing_agents;
  bool has_unlisted_tests = false;
};

/// The steps that a run's account waits for, besides its listings.
inline constexpr const char* set_up_step = "the run's set-up";
inline constexpr const char* clean_up_step = "the run's clean-up";

/// Takes a run from its plan to queued tests: discovery, selection, history, shards and slices.
class TestDiscovery {
 public:
  TestDiscovery(const Plan& plan, std::vector<History> history, const LabState& lab, Ledger& ledger, Backlog& backlog,
                Units& units);

  const Source& source(SourceId source) const { return sources_[source]; }
  SourceId source_count() const { return static_cast<SourceId>(sources_.size()); }

  /// Asks for the discovery of each source that is not listed yet.
  void queue_discovery();
  bool is_listing() const { return unlisted_ > 0; }
  void replay(SourceListed listed);

  /// Whether one host on this machine may run all of the source, with nothing to decide for any one test beforehand.
  bool may_skip_listing(SourceId source) const;

  /// How many agents are likely to get some of the source's tests. 1 if the plan may want only a few of them.
  std::size_t expected_agents(SourceId source);

  /// Enters a test that ran in such a host, whose lease is of `lane`.
  TestId add_unlisted(LaneId lane, TestCase test);

  /// What history expects of all the source's tests together, until it is listed.
  Seconds expected_s(SourceId source);

  /// Discovery is over.
  void listed(SourceListed listed);

  /// The error for an agent whose own listing is not the run's.
  Problem disagreement(SourceId source, const std::string& agent, const std::vector<TestCase>& found);

  /// Reports such an error for an agent that listed ahead, unless one of its leases has led to it.
  void compare(SourceId source, const std::string& agent, const ListedAhead& found);

  /// The run has too many tests, and must stop.
  bool is_refused() const { return refused_; }
  void refuse();

  /// No agent will list the source. If another configuration of its suite was listed, those tests are not run here.
  void unreachable(SourceId source, const std::string& reason);

  /// The run is ending early. Enters what was found and is still held back for slicing.
  void flush();

  /// This run's results, as additions to history.
  std::vector<History> results() const;

  /// Applies the plan's filter and quarantines to the cases that an attempt at `test` reported, and reports those that
  /// a rerun misses.
  void select_cases(TestId test, Attempt& attempt);

 private:
  void add_source(std::uint32_t suite, const Configuration& configuration);
  void begin_account();
  void report_missing_sources();
  void check_listing(const SourceListed& listed);
  void report_missing(const Source& source, const Strings& names);
  void accept(SourceId source, std::vector<TestCase> found, bool one_at_a_time);
  const std::vector<TestHistory>& history_of(SourceId source);
  void recall_history(SourceId source, std::vector<SelectedTest>& tests);
  bool selects_tests() const;
  bool divides_in_advance() const;
  void divide();
  void admit(SourceId source, const std::vector<PinId>& slices);

  const Plan& plan_;
  const LabState& lab_;
  Ledger& ledger_;
  Backlog& backlog_;
  Units& units_;
  Selector selector_;
  Expectations expectations_{plan_};
  std::map<std::pair<std::string, std::string>, std::vector<TestHistory>> history_;
  std::vector<Source> sources_;
  std::vector<Listing> listings_;
  std::map<SourceId, std::string> unreachable_;
  std::map<std::uint32_t, std::vector<TestCase>> found_for_siblings_;
  std::size_t unlisted_ = 0;
  std::size_t planned_tests_ = 0;
  bool refused_ = false;
};

}  // namespace muster
