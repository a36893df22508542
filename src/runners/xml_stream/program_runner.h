#pragma once

#include <optional>

#include "runners/framework.h"
#include "runners/xml_stream/dialect.h"

namespace muster::xml_stream {

/// Lists a program's tests with one "file:line" each. It may leave them empty after the job has stopped it.
using Lister = void (*)(platform::Command program, const Slot& slot, Job& job, std::vector<TestCase>& tests,
                        Strings& places);

/// The runner of a suite whose target is one test program.
class ProgramRunner final : public Runner {
 public:
  ProgramRunner(Suite suite, Lister list, const Dialect& dialect)
      : suite_(std::move(suite)), list_(list), dialect_(dialect) {}

  Discovery discover(const Slot& slot, Job& job) override;
  std::unique_ptr<Host> open_host(const Slot& slot) override;

 private:
  platform::Command program(const Slot& slot) const;

  Suite suite_;
  Lister list_;
  const Dialect& dialect_;
};

/// The failure of a program that would not list its tests.
HostFailure listing_failure(const platform::Completed& done);

void ship_program(const Suite& suite, Shipment& shipment);

}  // namespace muster::xml_stream
