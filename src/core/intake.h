#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "core/division.h"
#include "core/history.h"
#include "core/units.h"

namespace muster {

/// One suite in one configuration.
struct Source {
  std::uint32_t suite = 0;
  StringMap configuration;
  std::string title;  ///< "shop_tests [browser=edge]".
  Strings require;
  bool is_listed = false;
};

/// Takes a run from its plan to queued tests: discovery, selection, history, shards and slices.
class Intake {
 public:
  struct Lab {
    const Fleet& fleet;
    bool is_private = false;
  };

  Intake(const Plan& plan, std::vector<History> history, Lab lab, Ledger& ledger, Backlog& backlog, Units& units);

  const Source& source(SourceId source) const { return sources_[source]; }

  /// Asks for the discovery of each source that is not listed yet.
  void queue_discovery();
  void replay(SourceListed listed);

  /// Discovery is over.
  void listed(SourceId source, std::vector<TestCase> found, bool one_at_a_time);

  /// No agent will list the source. If another configuration of its suite was listed, those tests are not run here.
  void unreachable(SourceId source, const std::string& reason);

  /// The run is ending early. Enters what was found and is still held back for slicing.
  void flush();

  /// How many tests all shards have between them.
  std::uint32_t tests_in_all_shards() const { return tests_in_all_shards_; }

  /// This run's results, as additions to history.
  std::vector<History> results() const;

 private:
  void add_source(std::uint32_t suite, const Configuration& configuration);
  void accept(SourceId source, std::vector<TestCase> found, bool one_at_a_time);
  void recall_history(SourceId source, std::vector<SelectedTest>& tests);
  bool divides_in_advance() const;
  void divide();
  void admit(SourceId source, const std::vector<PinId>& slices);

  const Plan& plan_;
  Lab lab_;
  Ledger& ledger_;
  Backlog& backlog_;
  Units& units_;
  Selector selector_;
  std::map<std::pair<std::string, std::string>, std::vector<TestHistory>> history_;
  std::vector<Source> sources_;
  std::vector<Listing> listings_;
  std::map<SourceId, std::string> unreachable_;
  std::map<std::uint32_t, std::vector<TestCase>> found_for_siblings_;
  std::size_t unlisted_ = 0;
  std::uint32_t tests_in_all_shards_ = 0;
};

}  // namespace muster
