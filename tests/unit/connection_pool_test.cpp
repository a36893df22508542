#include "store/sql/connection_pool.h"

#include <gtest/gtest.h>

#include <atomic>
#include <future>

#include "platform/files.h"
#include "store/sql/sqlite.h"

namespace muster {
namespace {

class Pooling : public testing::Test {
 protected:
  platform::TemporaryFolder folder_;
  std::atomic<int> room_ = 2;
  ConnectionPool pool_{[this]() -> std::unique_ptr<Database> {
    if (--room_ < 0) throw InputError("too many connections");
    return std::make_unique<Sqlite>(folder_.path() / "file");
  }};
};

TEST_F(Pooling, OpensOnlyWhatIsInUseAtOnce) {
  for (int round = 0; round < 3; ++round) {
    const auto first = pool_.take();
    EXPECT_NE(pool_.take().get(), first.get());
  }
  EXPECT_EQ(room_, 0);
}

TEST_F(Pooling, SharesWhenTheServerIsFull) {
  room_ = 1;
  auto held = pool_.take();
  const Database* only = held.get();
  auto waiter = std::async(std::launch::async, [this, only] { return pool_.take().get() == only; });
  while (room_ == 0) std::this_thread::yield();
  held.reset();
  EXPECT_TRUE(waiter.get());
}

TEST_F(Pooling, ARefusalIsAnOutageAndNotTheCallersMistake) {
  room_ = 0;
  EXPECT_THROW(pool_.take(), Outage);
  room_ = 1;
  EXPECT_TRUE(pool_.take());
}

}  // namespace
}  // namespace muster
