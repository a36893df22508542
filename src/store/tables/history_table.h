#pragma once

// Tests' history. The commit that ends a run only adds the run's own results to `history_updates`, and `compact` merges
// them into `history` afterwards. Readers see both.

#include <functional>
#include <string>
#include <vector>

#include "model/run/history.h"
#include "protocol/wire.h"
#include "store/sql/database.h"

namespace muster {

/// The project of a run that names none and comes from no repository. Other projects start from its history.
inline constexpr const char* default_project = "default";

namespace history_table {

/// It needs a Transaction.
void add(Database& database, RunId run, const History& results);

/// For the sources of `plan`.
std::vector<History> read(Database& database, const Plan& plan);

/// An empty project means all of them.
void for_each(Database& database, const std::string& project,
              const std::function<void(const std::string& project, const History&)>& visit);

/// Several programs may call it at once. It holds up other writers only while it writes.
void compact(Database& database);

}  // namespace history_table
}  // namespace muster
