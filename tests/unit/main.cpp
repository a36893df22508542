#include <gtest/gtest.h>

#include "platform/process.h"

int main(int argc, char** argv) {
  muster::platform::become_supervisor_if_asked(argc, argv);
  testing::InitGoogleTest(&argc, argv);
  return RUN_ALL_TESTS();
}
