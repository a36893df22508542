#include "platform/library.h"

#include "base/error.h"

namespace muster::platform {

/// Only the PostgreSQL store loads a library, and that has not been ported.
void* library_function(const std::string& library, int /*major_version*/, const char* /*name*/) {
  throw Error(library + " is not loaded on Windows, so run the controller on Linux");
}

}  // namespace muster::platform
