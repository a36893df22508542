#pragma once

#include <string>

#include "base/error.h"
#include "base/text.h"

namespace muster::cli {

struct ImportOptions {
  Strings files;
  std::string output;  ///< "-" for standard output.
  bool force = false;
  bool skip_custom = false;
};

ExitCode import_files(const ImportOptions& options);

}  // namespace muster::cli
