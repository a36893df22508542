#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "cli/options.h"
#include "load/formats/load_file.h"

namespace muster::cli {

struct LoadOptions {
  std::string file;
  load::Overrides overrides;
  std::string compare;  ///< A run's number, "last", or a JSON report.
  std::optional<std::string> wait;
  std::optional<std::string> project;
  bool once = false;
  bool no_build = false;
};

ExitCode run_load(const LoadOptions& load, const RunOptions& options);

}  // namespace muster::cli
