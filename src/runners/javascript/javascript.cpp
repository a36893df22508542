#include "runners/javascript/javascript.h"

#include "runners/javascript/node_runner.h"
#include "runners/javascript/package/package.h"

namespace muster {
namespace {

template <const javascript::Tool& tool>
Framework framework_for_tool() {
  return {.name = std::string(tool.runner),
          .recognises = [](const fs::path& folder) { return javascript::uses(tool, folder); },
          .expand = [](const Suite& suite,
                       const TargetOptions& options) { return javascript::prepare_suites(tool, suite, options); },
          .ship = javascript::ship_package,
          .make_runner = [](SuiteContext context) { return javascript::make_node_runner(tool, std::move(context)); },
          .adopts = [](const fs::path& target) { return javascript::may_run_part(tool, target); }};
}

}  // namespace

Framework jest_framework() { return framework_for_tool<javascript::jest>(); }
Framework vitest_framework() { return framework_for_tool<javascript::vitest>(); }
Framework playwright_framework() { return framework_for_tool<javascript::playwright>(); }

}  // namespace muster
