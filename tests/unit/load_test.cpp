#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "load/http/url.h"
#include "load/model/shares.h"
#include "load/reports/view.h"

namespace muster::load {
namespace {

Sample sample_of(const std::string& agent, const std::vector<Seconds>& latencies, std::uint32_t second = 0) {
  Tallies tallies;
  Series& series = tallies.series[{SeriesKind::request, "s", "r"}];
  for (const Seconds latency : latencies) series.latency.record(latency);
  series.count = latencies.size();
  Sample sample{.agent = agent, .index = second, .from_s = second + 0.0, .to_s = second + 1.0};
  tallies.drain_into(sample);
  return sample;
}

TEST(LoadTotals, MergesHistogramsAndNeverAveragesPercentiles) {
  Totals totals;
  totals.add(sample_of("a", std::vector(9900, 0.01)));
  totals.add(sample_of("b", std::vector(100, 1.0)));
  EXPECT_NEAR(totals.value_of({"", "p95"}).value(), 0.01, 0.0001);
  EXPECT_NEAR(totals.value_of({"", "p99"}).value(), 0.01, 0.0001);
  EXPECT_NEAR(totals.value_of({"", "p99.5"}).value(), 1, 0.01);
}

TEST(LoadTotals, MergedPercentilesAreWithinFourPartsInAThousand) {
  std::mt19937 random(1);
  Totals totals;
  std::vector<Seconds> all;
  for (const double centre : {-11.0, -6.0, -1.0, 2.0}) {
    std::vector<Seconds> latencies(25'000);
    for (Seconds& latency : latencies) latency = std::lognormal_distribution(centre, 1.0)(random);
    totals.add(sample_of(std::to_string(centre), latencies));
    all.insert(all.end(), latencies.begin(), latencies.end());
  }
  std::ranges::sort(all);
  const Series merged = totals.tallies().requests();
  for (std::size_t tenths = 1; tenths <= 1000; ++tenths) {
    const Seconds exact = all[tenths * 100 - 1];
    EXPECT_NEAR(merged.latency.percentile(static_cast<double>(tenths) / 10).value(), exact, exact * 0.004);
  }
}

TEST(LoadView, ALongRunKeepsFewPointsAndEveryRequest) {
  View view;
  for (std::uint32_t second = 0; second < 5000; ++second) view.add(sample_of("a", {0.1, 0.2}, second));
  const std::vector<Point> points = view.timeline();
  std::uint64_t requests = 0;
  for (const Point& point : points) requests += point.requests;
  EXPECT_LE(points.size(), 600U);
  EXPECT_EQ(requests, 10'000U);
}

TEST(LoadShares, EveryStageOfARampIsInProportion) {
  const std::vector<std::uint32_t> owners =
      owners_of_users({.users = 1000}, {{"a", "", 30}, {"b", "", 70}, {"c", "web", 100}});
  for (const int users : {10, 100, 1000}) {
    EXPECT_EQ(std::count(owners.begin(), owners.begin() + users, 0U), users * 3 / 10);
    EXPECT_EQ(std::count(owners.begin(), owners.begin() + users, 1U), users * 7 / 10);
  }
}

TEST(LoadUrls, NoReferenceBreaksTheResolver) {
  std::mt19937 random(1);
  const Strings pieces{"/", ".", "..", "a", "%", "%2F", "?", ":", " ", "\\", "@", "[", "//", ";"};
  for (int turn = 0; turn < 5000; ++turn) {
    std::string reference;
    for (auto left = random() % 7; left > 0; --left) reference += pieces[random() % pieces.size()];
    const std::string resolved = resolve_reference("http://a.invalid/b c//d?q", reference);
    EXPECT_TRUE(resolved.empty() || trim(reference).starts_with("//") || resolved.starts_with("http://a.invalid/"))
        << reference;
  }
}

TEST(LoadUrls, ReferencesResolveAsInABrowser) {
  const std::string base = "http://a.invalid:81/b/c?q";
  EXPECT_EQ(resolve_reference(base, "../d%2Fe?x=[1]#f"), "http://a.invalid:81/d%2Fe?x=[1]");
  EXPECT_EQ(resolve_reference(base, "?y"), "http://a.invalid:81/b/c?y");
  EXPECT_EQ(resolve_reference(base, "//e.invalid/f"), "http://e.invalid/f");
  EXPECT_EQ(resolve_reference(base, "mailto:x"), "");
  EXPECT_EQ(resolve_reference(base, "/%2e%2e/x//y?%"), "http://a.invalid:81/%2e%2e/x//y?%");
  EXPECT_EQ(resolve_reference(base, "../../../g"), "http://a.invalid:81/g");
  EXPECT_EQ(resolve_reference(base, "./h i/%7e/.."), "http://a.invalid:81/b/h i/");
}

}  // namespace
}  // namespace muster::load
