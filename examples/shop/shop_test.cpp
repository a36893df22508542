// A small suite with what real ones have: quick tests, slow ones, a data file and a skip.

#include <gtest/gtest.h>

#include <chrono>
#include <cstdlib>
#include <fstream>
#include <map>
#include <string>
#include <thread>

namespace {

std::map<std::string, int> read_prices() {
  std::map<std::string, int> prices;
  std::ifstream file("testdata/prices.txt");
  for (std::string item; file >> item;) file >> prices[item];
  return prices;
}

/// Ten or more of an item are a tenth cheaper.
int total_cents(const std::string& item, int count) {
  const int cents = read_prices().at(item) * count;
  return count >= 10 ? cents * 9 / 10 : cents;
}

TEST(Prices, ComeFromTheDataFile) { EXPECT_EQ(total_cents("tea", 2), 700); }

TEST(Prices, FallForLargeOrders) { EXPECT_EQ(total_cents("mug", 10), 8100); }

TEST(Payment, ReachesTheBank) {
  const char* account = std::getenv("SHOP_BANK_ACCOUNT");
  if (account == nullptr) GTEST_SKIP() << "SHOP_BANK_ACCOUNT is not set";
  EXPECT_STRNE(account, "");
}

class Checkout : public testing::TestWithParam<int> {};

TEST_P(Checkout, ChargesForEachItem) {
  std::this_thread::sleep_for(std::chrono::milliseconds(150 * GetParam()));  // Stands in for a slow service.
  EXPECT_EQ(total_cents("tea", GetParam()), 350 * GetParam());
}

INSTANTIATE_TEST_SUITE_P(Orders, Checkout, testing::Range(1, 10));

}  // namespace
