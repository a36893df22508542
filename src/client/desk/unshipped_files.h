#pragma once

#include <string>

#include "base/file.h"
#include "model/run/events.h"
#include "protocol/content.h"

namespace muster::client {

/// Recognises a remote failure that comes from a file which this machine has and did not ship.
class UnshippedFiles {
 public:
  UnshippedFiles() = default;

  /// Relative names in a failure are tried in each of `folders`.
  UnshippedFiles(const Manifest& shipped, Strings folders);

  /// Adds a hint to such a failure's message.
  void explain(Attempt& attempt) const;

 private:
  std::string find_in(const std::string& line) const;

  Strings shipped_;  ///< Sorted.
  Strings folders_;
};

}  // namespace muster::client
