#pragma once

#include <memory>

#include "runners/javascript/tool.h"
#include "runners/runner.h"

namespace muster::javascript {

std::unique_ptr<Runner> make_node_runner(const Tool& tool, SuiteContext context);

}  // namespace muster::javascript
