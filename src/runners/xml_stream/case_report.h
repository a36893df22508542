#pragma once

#include <string>
#include <string_view>

#include "runners/runner.h"

namespace muster::xml_stream {

struct CaseReport {
  TestResult result;
  std::string output;            ///< What the framework captured itself.
  bool fatal = false;            ///< The process is on its way out, and this is no verdict.
  bool assertions_held = false;  ///< It failed all the same.
};

/// Reads one whole TestCase element of Catch2 or doctest. One that cannot be read is a failure.
CaseReport read_case(std::string_view xml);

}  // namespace muster::xml_stream
