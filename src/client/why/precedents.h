#pragma once

#include "client/connection.h"
#include "reports/precedents.h"
#include "reports/run_view.h"

namespace muster::client {

/// Of the run's first failures. None if the controller does not say: they cannot change a result.
Precedents fetch_precedents(Connection& connection, const RunView& view);

}  // namespace muster::client
