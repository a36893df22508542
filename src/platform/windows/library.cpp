#include "platform/library.h"

#include "base/error.h"

namespace muster::platform {

/// Only a controller loads a library, and Windows runs agents and clients.
void* library_function(const std::string& library, int /*major_version*/, const char* /*name*/) {
  throw Error(library + " is not loaded on Windows, so run the controller on Linux");
}

}  // namespace muster::platform
