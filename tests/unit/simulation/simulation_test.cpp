#include <gtest/gtest.h>

#include "platform/system.h"
#include "simulator.h"

namespace muster {
namespace {

std::uint64_t setting(const std::string& name, std::uint64_t otherwise) {
  const std::optional<std::string> text = platform::variable(name);
  return text ? std::stoull(*text) : otherwise;
}

TEST(Simulation, KeepsEveryPromiseUnderFaults) {
  const std::uint64_t first = setting("MUSTER_SIM_SEED", 1);
  const std::uint64_t count = setting("MUSTER_SIM_SEEDS", platform::variable("MUSTER_SIM_SEED") ? 1 : 500);
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    ASSERT_EQ(simulate(seed), "") << "replay with MUSTER_SIM_SEED=" << seed;
  }
}

TEST(Simulation, KeepsThemUnderRareFaults) {
  // An agent's differing listing reaches one controller, and the end of its lease the next.
  EXPECT_EQ(simulate(66898), "");
}

}  // namespace
}  // namespace muster
