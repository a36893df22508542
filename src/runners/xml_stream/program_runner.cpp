#include "runners/xml_stream/program_runner.h"

#include <fmt/core.h>

#include "runners/separate_artifacts.h"

namespace muster::xml_stream {

Discovery ProgramRunner::discover(const Slot& slot, Job& job) {
  Discovery discovery;
  Strings places;
  list_(program(slot), slot, job, discovery.tests, places);
  if (discovery.tests.empty() && !suite_.arguments.empty()) {
    platform::Command unfiltered = program(slot);
    unfiltered.arguments.resize(1);
    std::vector<TestCase> all;
    list_(unfiltered, slot, job, all, places);
    return {.filtered = !all.empty()};
  }
  tell_twins_apart(discovery.tests, places);
  bind_lookalikes(discovery.tests, dialect_);
  return discovery;
}

std::unique_ptr<Host> ProgramRunner::open_host(const Slot& slot) {
  return SeparateArtifactsHost::around(xml_stream::open_host(program(slot), dialect_, slot), suite_, slot);
}

platform::Command ProgramRunner::program(const Slot& slot) const {
  platform::Command command{suite_.arguments, suite_.directory, slot.environment};
  command.arguments.insert(command.arguments.begin(), suite_.target);
  return command;
}

HostFailure listing_failure(const platform::Completed& done) {
  return {done.status.succeeded()
              ? "the program did not list its tests; its main must pass its arguments to the test framework"
              : fmt::format("the program {} while listing its tests", describe(done.status)),
          done.output};
}

void ship_program(const Suite& suite, Shipment& shipment) { shipment.add_program(suite.target); }

}  // namespace muster::xml_stream
