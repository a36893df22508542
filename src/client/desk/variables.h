#pragma once

// Which of the client's variables reach the tests.

#include "model/plan/plan.h"

namespace muster::client {

/// Hands on those of `names` that are set here, unless the suite has its own value.
void pass_variables(Suite& suite, const Strings& names);

/// What travels to agents unasked. docs/remote.md lists them.
const Strings& variables_that_travel();

}  // namespace muster::client
