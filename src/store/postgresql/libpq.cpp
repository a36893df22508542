#include "store/postgresql/libpq.h"

#include "base/error.h"
#include "platform/library.h"

namespace muster {

void* libpq_function(const char* name) {
  try {
    return platform::library_function("libpq", 5, name);
  } catch (const Error& error) {
    throw InputError(std::string("PostgreSQL's client library cannot be loaded: ") + error.what(),
                     "install it: the package is libpq5 on Debian and Ubuntu, and libpq on Fedora");
  }
}

const Libpq& pq() {
  static const Libpq functions;
  return functions;
}

}  // namespace muster
