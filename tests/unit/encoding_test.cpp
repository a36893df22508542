// Text, captured output and the stored format.

#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <algorithm>

#include "base/capture.h"
#include "base/error.h"
#include "files/path_map.h"
#include "protocol/codec.h"
#include "protocol/wire.h"

namespace muster {
namespace {

using namespace std::string_literals;

TEST(Text, PrintableTextIsValidAndHasNoControls) {
  EXPECT_EQ(printable("\x1b[31mred\x1b[0m\r\n\x1b[2J\0\xff\xc2\x9b"s), "red\n\\x1b[2J\\x00\xef\xbf\xbd\\x9b");
  EXPECT_TRUE(rc::check([](const std::vector<char>& bytes) {
    const std::string text = printable_line({bytes.data(), bytes.size()});
    RC_ASSERT(valid_utf8(text) == text);
    RC_ASSERT(std::ranges::none_of(text, [](char c) { return c >= 0 && c < ' '; }));
  }));
}

TEST(Text, DurationsNeedAUnit) {
  EXPECT_EQ(parse_duration("500ms"), 0.5);
  EXPECT_EQ(parse_duration(" 1m 30S"), 90);
  for (const char* text : {"", "5", "-1s", "s", "1x", "1.2.3s", "1e9s"})
    EXPECT_THROW(parse_duration(text), InputError) << text;
}

TEST(Capture, KeepsBothEndsHoweverTheOutputIsCut) {
  EXPECT_TRUE(rc::check([] {
    Capture capture;
    std::string all;
    for (const int size : *rc::gen::container<std::vector<int>>(rc::gen::inRange(0, 60'000))) {
      const std::string chunk(static_cast<std::size_t>(size), static_cast<char>('a' + (all.size() % 26)));
      capture.append(chunk);
      all += chunk;
    }
    const std::string kept = capture.take();
    const std::size_t end = std::min(all.size(), Capture::kept_at_each_end);
    RC_ASSERT(kept.starts_with(all.substr(0, end)) && kept.ends_with(all.substr(all.size() - end)));
    RC_ASSERT(kept == all || (all.size() > 2 * end && kept.size() < (2 * end) + 50));
  }));
}

TEST(PathMap, RewritesOnlyWholePathsOfShippedFolders) {
  const PathMap paths("/work", {"/home/ann/shop"});
  EXPECT_EQ(paths.rewrite("--data=/home/ann/shop/d:/home/ann/shop"),
            "--data=/work/home/ann/shop/d:/work/home/ann/shop");
  for (const char* text : {"/home/ann/shopping", "/mnt/home/ann/shop", "http://host/home/ann/shop"})
    EXPECT_EQ(paths.rewrite(text), text);
}

/// Stores hold these bytes. If this fails, a member was moved or removed, and old stores would be misread.
TEST(Codec, StoredEventsKeepTheirFormat) {
  const EventBatch batch{{TestsListed{"s", {{"k", "v"}}, {{"n", "g", 2, true}}},
                          AttemptEnded{1, {Outcome::failed, 0, "m", "o", "a", 3, 0, 4, 0, true}},
                          Verdict{1, Outcome::flaky, "r"}, Problem{Severity::note, "s", "m", "o", "a"},
                          Artifact{5, "p", "h", 6}, RunEnded{1, 0}}};
  const std::string stored = percent_decode(
      "%0A%19%0A%17%0A%01s%12%06%0A%01k%12%01v%1A%0A%0A%01n%12%01g%18%02%20%01%0A2%120%08"
      "%01%12%2C%08%04%11%00%00%00%00%00%00%00%00%1A%01m%22%01o%2A%01a0%039%00%00%00%00%00%00"
      "%00%00%40%04I%00%00%00%00%00%00%00%00P%01%0A%09%1A%07%08%01%10%03%1A%01r%0A%10%22%0E%08%02"
      "%12%01s%1A%01m%22%01o%2A%01a%0A%0C%2A%0A%08%05%12%01p%1A%01h%20%06%0A%0D2%0B%08%01"
      "%11%00%00%00%00%00%00%00%00");
  EXPECT_EQ(encode(decode<EventBatch>(stored)), encode(batch));
}

TEST(Codec, EmptyMessagesAndNegativeNumbersSurvive) {
  const auto plan = decode<Plan>(encode(Plan{.suites = {{.configurations = {{}, {}}}}, .priority = -3}));
  EXPECT_EQ(plan.suites.at(0).configurations.size(), 2);
  EXPECT_EQ(plan.priority, -3);
  EXPECT_THROW(decode<Plan>("\x0a\x7f"), InputError);
}

}  // namespace
}  // namespace muster
