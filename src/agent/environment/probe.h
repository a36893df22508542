#pragma once

#include "base/text.h"
#include "model/plan/attributes.h"
#include "platform/secrets.h"

namespace muster {

/// The `inherited` variables, less whatever an outer run of Muster set.
StringMap environment_for_tests(StringMap inherited = platform::environment_at_desk());

/// What is known without starting a program: version, os, arch, cpus, memory_gb and runners.
Attributes basic_attributes();

/// Adds the runtimes and browsers that really start on this machine, with their versions.
void add_installed_software(Attributes& attributes);

/// Applies `--attr`. What the machine's owner says of a name replaces what was found.
void state_attributes(Attributes& attributes, const Strings& assignments);

}  // namespace muster
