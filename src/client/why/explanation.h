#pragma once

#include <string>

#include "client/why/investigation.h"

namespace muster::client {

/// The failure that was looked into.
struct Inquiry {
  RunId run = 0;
  bool remote = false;
  std::string title;  ///< As the command line names the test.
  NamedTest test;
  std::string agent;            ///< Where it failed, for a remote run.
  bool shares_process = false;  ///< Whether it ran in the process of the tests before it, in the experiments.
  Suspects suspects;
};

struct Explanation {
  std::string sentence;
  std::string command;  ///< Reproduces the failure. Empty if nothing did.
  std::string advice;   ///< Introduces `rule`.
  Strings rule;         ///< Lines for muster.toml.
};

/// "alone on lab-1", "after 12 tests", "beside Cart.Empties".
std::string describe(const Arrangement& arrangement);

Explanation explain(const Inquiry& inquiry, const Finding& finding);

}  // namespace muster::client
