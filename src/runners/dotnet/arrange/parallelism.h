#pragma once

#include <string>

#include "runners/dotnet/launch.h"

namespace muster::dotnet {

/// What an assembly and its settings say of running tests side by side in one host.
struct Parallelism {
  static constexpr unsigned one_for_each_core = 0;

  unsigned threads = 1;
  bool within_classes = true;  ///< False if the methods of one class are certain to run one after another.
  std::string turned_off_by;   ///< The setting, in a settings or configuration file, that forbids it.
};

Parallelism declared_parallelism(const SuiteSetup& setup);

}  // namespace muster::dotnet
