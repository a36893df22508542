#include <gtest/gtest.h>

#include <cstdlib>

#include "load/install.h"
#include "platform/process.h"

int main(int argc, char** argv) {
  muster::platform::become_supervisor_if_asked(argc, argv);
  setenv("RC_PARAMS", "seed=1", 0);  // Property tests are the same each time, unless the caller says otherwise.
  muster::load::install();
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
