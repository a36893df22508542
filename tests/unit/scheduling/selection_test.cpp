// Filters, requirements, matrices and slices: which tests run, and where.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <random>

#include "base/error.h"
#include "model/plan/matrix.h"
#include "scheduling/select/slice_assignment.h"
#include "scheduling/select/slicing.h"

namespace muster {
namespace {

bool selects(std::string_view expression) {
  const TestCase test{.name = "Shop.Cart.Adds(1)",
                      .group = "Shop.Cart",
                      .properties = {{"TestCategory", "Fast"}, {"TestCategory", "UI tests"}, {"Priority", "2"}}};
  return Filter(expression).matches(test, "shop.dll");
}

TEST(Filter, FollowsVisualStudiosRules) {
  for (const char* expression :
       {"", "cart", "name=adds\\(1\\)", "ClassName=Shop.Cart", " Category = ui TESTS ", "Owner!=ann", "Owner=None",
        "TestCategory!~slow", "no|cart&Priority=2", "cart|no&no", "Source~shop"}) {
    EXPECT_TRUE(selects(expression)) << expression;
  }
  for (const char* expression :
       {"Name=Adds", "TestCategory!=Fast", "TestCategory=None", "(cart|no)&no", "Owner~a", "c*t"}) {
    EXPECT_FALSE(selects(expression)) << expression;
  }
}

TEST(Filter, RefusesWhatVisualStudioRefuses) {
  for (const char* expression :
       {"()", "a&", "|a", "a=", "=a", "a=b=c", "(a", "a)", "a\\b", "a\\", "!a", "a!b", "(a)(b)"}) {
    EXPECT_THROW(selects(expression), InputError) << expression;
  }
  EXPECT_THROW(selects(std::string(100'000, '(')), InputError);
}

TEST(Filter, AnEscapedNameSelectsItsTest) {
  EXPECT_TRUE(rc::check([](const std::string& text) {
    const std::string name = "a" + text + "z";
    RC_ASSERT(Filter("FullyQualifiedName=" + Filter::escape(name)).matches({.name = name}, ""));
  }));
}

TEST(Requirement, ComparesTextNumbersAndVersions) {
  Attributes attributes;
  for (const char* text :
       {"OS=Linux", "gpu", "chrome=97.0.4692", "python=3.9", "python=3.11.2", "memory_gb=7.5", "edge=latest"}) {
    add_attribute(attributes, text);
  }
  for (const char* text : {"os=LINUX", "gpu", "arm!=yes", "chrome=97", "chrome>=97", "chrome<=97", "chrome < 100",
                           "python>=3.10", "python=3.9", "memory_gb>7.25", "edge=Latest"}) {
    EXPECT_TRUE(Requirement(text).met_by(attributes)) << text;
  }
  for (const char* text : {"os!=linux", "arm", "gpu=yes", "chrome>97", "chrome=9", "python=3.1", "python!=3.9",
                           "memory_gb>=8", "edge>=1"}) {
    EXPECT_FALSE(Requirement(text).met_by(attributes)) << text;
  }
  for (const char* text : {"", "=a", "a=", "a=>1", "a>b", "a!b"}) EXPECT_THROW(Requirement{text}, InputError) << text;
}

TEST(Matrix, AsksAgentsOnlyForKeysThatAreNotEnvironmentOnly) {
  Matrix matrix{.exclude = {{{"browser", "EDGE"}, {"locale", "de"}}}, .environment_only = {"locale"}};
  set_axis(matrix, "browser=chrome, edge,chrome");
  set_axis(matrix, "locale=en,de");
  const std::vector<Configuration> cells = expand(matrix);
  ASSERT_EQ(cells.size(), 3);
  EXPECT_EQ(describe(cells.back().values), "browser=edge,locale=en");
  EXPECT_EQ(cells.back().require, Strings{"browser=edge"});
}

std::vector<Listing> arbitrary_listings() {
  std::vector<Listing> listings(*rc::gen::inRange<std::size_t>(1, 4));
  for (std::size_t source = 0; source < listings.size(); ++source) {
    listings[source].title = std::to_string(source);
    for (int index = *rc::gen::resize(100, rc::gen::inRange(0, 120)); index > 0; --index) {
      SelectedTest& selected = listings[source].tests.emplace_back();
      selected.test.name = std::to_string(source) + "." + std::to_string(index);
      if (*rc::gen::arbitrary<bool>()) selected.test.together = std::to_string(index / 7);
      selected.expected_s = *rc::gen::inRange(0, 50);
    }
  }
  return listings;
}

SlicePolicy arbitrary_policy() {
  return {static_cast<Slicing>(*rc::gen::resize(100, rc::gen::inRange(0, 5))), *rc::gen::element(0U, 1U, 17U),
          *rc::gen::element(0.0, 9.0)};
}

TEST(Slicing, ShardsCoverEachTestOnceWhateverEachJobKnows) {
  EXPECT_TRUE(rc::check([] {
    const std::vector<Listing> all = arbitrary_listings();
    Plan plan{.slicing = arbitrary_policy(), .timings = {{"0.1", 30}, {"0.2", 2}}};
    plan.shard.count = *rc::gen::resize(100, rc::gen::inRange(1U, 12U));
    std::map<std::string, int> times_run;
    std::set<std::string> fingerprints;
    std::map<std::string, std::set<std::uint32_t>> shards_of_bonds;
    for (plan.shard.index = 1; plan.shard.index <= plan.shard.count; ++plan.shard.index) {
      // Each job discovers in an order of its own, and has a history of its own.
      std::vector<Listing> mine = all;
      std::mt19937 random(plan.shard.index);
      std::ranges::shuffle(mine, random);
      for (Listing& listing : mine) {
        std::ranges::shuffle(listing.tests, random);
        for (SelectedTest& selected : listing.tests) selected.expected_s = static_cast<double>(random() % 9);
      }
      fingerprints.insert(keep_shard(mine, plan).fingerprint);
      for (const Listing& listing : mine) {
        for (const SelectedTest& selected : listing.tests) {
          ++times_run[selected.test.name];
          if (!selected.test.together.empty())
            shards_of_bonds[listing.title + " " + selected.test.together].insert(plan.shard.index);
        }
      }
    }
    RC_ASSERT(fingerprints.size() == 1U);
    for (const auto& [bond, shards] : shards_of_bonds) RC_ASSERT(shards.size() == 1U);
    for (const Listing& listing : all) {
      for (const SelectedTest& selected : listing.tests) RC_ASSERT(times_run[selected.test.name] == 1);
    }
  }));
}

TEST(Slicing, EveryModeCoversEachTestOnce) {
  EXPECT_TRUE(rc::check([] {
    std::vector<Listing> listings = arbitrary_listings();
    Fleet fleet(*rc::gen::resize(100, rc::gen::inRange<std::size_t>(1, 7)), {.connected = true});
    for (AgentState& member : fleet) member.profile.weight = *rc::gen::element(1U, 50U, 100U);
    const Division division = assign_slices(listings, arbitrary_policy(), fleet, false);
    std::vector<std::uint32_t> sizes(division.agents.size());
    for (const Listing& listing : listings) {
      for (const SelectedTest& selected : listing.tests) ++sizes.at(selected.slice.value());
    }
    for (std::size_t index = 0; index < sizes.size(); ++index) {
      RC_ASSERT(sizes[index] > 0U);
      RC_ASSERT(sizes[index] == division.summary.slices[index].tests);
    }
  }));
}

TEST(Slicing, FixedSharesFollowTheWeights) {
  for (const Slicing mode : {Slicing::count, Slicing::time}) {
    const std::vector<Slice> slices = slice(std::vector<Piece>(300, {1, 1}), {mode}, {100, 50});
    ASSERT_EQ(slices.size(), 2);
    EXPECT_EQ(slices[0].pieces.size(), 200);
    EXPECT_EQ(slices[1].pieces.size(), 100);
  }
}

}  // namespace
}  // namespace muster
