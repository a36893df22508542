#include "model/load_testing.h"

#include "base/error.h"

namespace muster {
namespace {

const LoadTesting*& installed_load_testing() {
  static const LoadTesting* installed = nullptr;
  return installed;
}

}  // namespace

void set_load_testing(const LoadTesting& implementation) { installed_load_testing() = &implementation; }

bool has_load_testing() { return installed_load_testing() != nullptr; }

const LoadTesting& load_testing() {
  if (!has_load_testing()) throw Error("this program is built without load testing");
  return *installed_load_testing();
}

}  // namespace muster
