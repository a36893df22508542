#pragma once

// What the runs before a run say of a test that failed in it.

#include <map>
#include <optional>
#include <string>

#include "protocol/wire.h"
#include "store/sql/database.h"

namespace muster::precedents {

struct Revision {
  RunId run = 0;
  std::string user;
  std::string branch;
  std::string commit;
  bool is_dirty = false;

  /// Empty if no commit holds all that was tested.
  std::string code() const { return is_dirty ? "" : commit; }
};

/// How a test last stood on a branch. With neither, it has not run there.
struct Standing {
  std::optional<Revision> failing_since;
  std::optional<Revision> last_passed;
};

struct Precedent {
  Standing on_branch;  ///< The runs that have no branch count as one.
  Standing on_main;    ///< Only for a run that is on another branch, or has uncommitted changes.
  std::optional<RunId> passed_with_same_code;
  std::optional<Revision> failed_at_same_commit;  ///< On the branch that it is compared with.
  std::size_t runs = 0;

  /// It passed only on a retry, or failed at a commit at which it also passed.
  std::size_t flaky_runs = 0;
};

class EarlierRuns {
 public:
  EarlierRuns(Database& database, const RunRecord& run);

  Precedent of(const std::string& stable_id, const std::string& configuration) const;

  const std::string& branch() const { return revision_.branch; }

  /// Empty if the project has none, or the run is of one of its commits.
  const std::string& main_branch() const { return main_branch_; }

 private:
  using Revisions = std::map<RunId, Revision>;

  /// A test may have several results in one run.
  struct Fate {
    const Revision* revision = nullptr;
    bool failed = false;
    bool passed = false;
    bool flaked = false;
  };
  using Fates = std::map<RunId, Fate, std::greater<>>;

  Revisions latest_on(const std::string& branch) const;
  Fates fates_in(const Revisions& runs, const std::string& branch, const std::string& stable_id,
                 const std::string& configuration) const;
  static Standing standing_in(const Fates& fates);
  static std::size_t count_flaky(const Fates& fates);

  Database& database_;
  std::string project_;
  std::string folder_;
  Revision revision_;
  std::string main_branch_;
  Revisions in_project_;
  Revisions on_branch_;
  Revisions on_main_;
};

/// The project's earlier runs whose results are not yet rows.
std::size_t count_unindexed(Database& database, const RunRecord& run);

}  // namespace muster::precedents
