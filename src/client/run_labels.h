#pragma once

#include <future>

#include "base/file.h"
#include "base/text.h"
#include "protocol/wire.h"

namespace muster::client {

/// Git takes a few milliseconds, so it is asked while the store opens or the files are hashed.
using PendingLabels = std::future<StringMap>;

/// Whether the variables are those of a CI job.
bool is_in_ci();

/// The labels of a run that starts now in `folder`: those `given`, then what git says of the checkout, then what a CI
/// service's variables say.
PendingLabels find_labels(const fs::path& folder, StringMap given);

/// A remote run is repeated with the files that it shipped, and a local one with those that `folder` has now.
PendingLabels labels_for_rerun(const RunRecord& earlier, const fs::path& folder, bool remote);

}  // namespace muster::client
