#pragma once

#include <string>

namespace muster::platform {

/// The address of a function in a shared library such as "libpq", which is loaded now and stays. Throws Error.
void* library_function(const std::string& library, int major_version, const char* name);

}  // namespace muster::platform
