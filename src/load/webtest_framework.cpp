#include "load/webtest_framework.h"

#include <algorithm>

#include "load/formats/load_file.h"
#include "platform/system.h"
#include "runners/command/command.h"

namespace muster {
namespace {

bool recognises(const fs::path& target) { return lower(target.extension().string()) == ".webtest"; }

load::LoadFile read(const Suite& suite) {
  return load::read_load_file(suite.target, {.skip_custom = std::ranges::count(suite.arguments, "--skip-custom") > 0});
}

std::vector<Suite> expand(const Suite& suite, const TargetOptions& /*options*/) {
  Suite listed = suite;
  listed.tests = {{.name = read(suite).plan.name}};
  return {listed};
}

void ship(const Suite& suite, Shipment& shipment) {
  for (const std::string& file : read(suite).used) shipment.add(file);
}

/// The test has no command of its own, so the suite's arguments are all of it.
std::unique_ptr<Runner> make_runner(SuiteContext context) {
  Strings& arguments = context.suite.arguments;
  arguments.insert(arguments.begin(), {platform::own_program(), "load", "--once", context.suite.target});
  return command_framework().make_runner(std::move(context));
}

}  // namespace

Framework webtest_framework() {
  return {.name = "webtest", .recognises = recognises, .expand = expand, .ship = ship, .make_runner = make_runner};
}

}  // namespace muster
