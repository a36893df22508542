#pragma once

#include "base/text.h"

namespace muster::go {

/// The flags of `go test`, sorted by who reads them.
struct Flags {
  Strings build;
  Strings vet;      ///< For `go test -c`, but not for `go list`.
  Strings program;  ///< For each test program, spelt as that needs them.
};

/// Throws InputError for a flag that Muster cannot honour.
Flags sort_flags(const Strings& arguments);

}  // namespace muster::go
