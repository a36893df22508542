#pragma once

#include <string>

#include "base/file.h"
#include "platform/io.h"
#include "scheduling/run/submission.h"
#include "store/store.h"

namespace muster {

/// What the Scheduler needs to carry on with a run that an earlier controller began.
Submission resumed_submission(Store& store, RunId id);

/// Ends every live run as one whose process died. For a store that no controller is using.
void end_live_runs(Store& store);

/// Ends a run that nothing will finish. Its tests without a result are not run, for `reason`.
void end_run(Store& store, RunId run, const std::string& reason = "Muster was stopped before the run ended");

/// Marks this process as alive to the others that share its data folder, as local runs do.
class Ownership {
 public:
  explicit Ownership(const fs::path& data_folder);
  Ownership(const Ownership&) = delete;
  Ownership& operator=(const Ownership&) = delete;
  ~Ownership();

  const std::string& name() const { return name_; }

  /// Ends the local runs whose owner died. What they had stored stands, and their other tests are not run.
  void end_orphaned_runs(Store& store) const;

  /// Removes the marks of processes that died with no run live.
  void remove_stale_marks() const;

 private:
  fs::path folder_;
  std::string name_;
  platform::Handle lock_;
};

}  // namespace muster
