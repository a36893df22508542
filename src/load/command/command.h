#pragma once

#include <optional>
#include <string>

#include "base/error.h"
#include "client/options.h"
#include "load/formats/load_file.h"

namespace muster::load {

struct LoadOptions {
  std::string file;  ///< Or a URL.
  Overrides overrides;
  std::string compare;  ///< A run's number, "last", "none", or a JSON report.
  std::optional<std::string> wait;
  std::optional<std::string> project;
  bool once = false;
  bool no_build = false;
};

/// `muster load`.
ExitCode run_load(const LoadOptions& load, const client::RunOptions& options);

}  // namespace muster::load
