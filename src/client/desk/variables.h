#pragma once

// Which of the client's variables reach the tests.

#include "model/plan/plan.h"

namespace muster::client {

/// Reads `--env`: each is NAME or NAME=VALUE. Throws InputError for a name that is not set.
StringMap read_variables(const Strings& assignments);
void set_variables(Plan& plan, const StringMap& variables);

/// The values of the named variables. Throws InputError for one that is not set.
StringMap read_secrets(const Strings& names);

/// Names the secrets in a plan, and takes their values out of it. Throws InputError if the filter holds one.
void declare_secrets(Plan& plan, const StringMap& secrets);

/// Hands on those of `names` that are set here, unless the suite has its own value.
void pass_variables(Suite& suite, const Strings& names);

/// What travels to agents unasked. docs/remote.md lists them.
const Strings& variables_that_travel();

}  // namespace muster::client
