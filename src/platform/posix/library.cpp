#include "platform/library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace muster::platform {

void* library_function(const std::string& library, int major_version, const char* name) {
  const std::string file = library + ".so." + std::to_string(major_version);
  void* loaded = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* function = loaded != nullptr ? dlsym(loaded, name) : nullptr;
  if (function != nullptr) return function;
  const char* cause = dlerror();
  throw Error(cause != nullptr ? cause : file + " lacks " + name);
}

}  // namespace muster::platform
