// What one version of the codec makes of another's messages.

#include <gtest/gtest.h>

#include "protocol/struct_codec.h"
#include "protocol/wire.h"

namespace muster {
namespace {

struct KnownKind {
  std::string text;
};
struct GrownKind {
  std::string text;
  int more = 0;
};
struct NewRemark {
  static constexpr bool ignorable = true;
  int value = 0;
};
struct NewDemand {};

struct OlderMessage {
  std::vector<std::variant<KnownKind>> items;
};
struct NewerMessage {
  std::vector<std::variant<GrownKind, NewRemark, NewDemand>> items;
};

TEST(Codec, UnknownKindsAreSkippedAndNoticedUnlessIgnorable) {
  const SkipWatch watch;
  const auto older = decode_struct<OlderMessage>(encode_struct(NewerMessage{{NewRemark{1}, GrownKind{"kept", 2}}}));
  ASSERT_EQ(older.items.size(), 1);
  EXPECT_EQ(std::get<KnownKind>(older.items[0]).text, "kept");
  EXPECT_FALSE(watch.missed_something());

  const std::string bytes = encode_struct(NewerMessage{{NewDemand{}, NewRemark{1}}});
  EXPECT_EQ(decode_struct<NewerMessage>(bytes).items.size(), 2);
  EXPECT_FALSE(watch.missed_something());
  EXPECT_TRUE(decode_struct<OlderMessage>(bytes).items.empty());
  EXPECT_TRUE(watch.missed_something());
}

TEST(Codec, AnUnknownEnumeratorIsNeverTakenForAKnownOne) {
  EXPECT_THROW(decode<Plan>(encode(Plan{.purpose = static_cast<Purpose>(99)})), InputError);
  EXPECT_THROW(decode<Plan>("\x18\x80\x02"), InputError);  // 256, which is 0 in a byte.

  const std::string bytes = encode(EventBatch{{Problem{static_cast<Severity>(99)}, RunCancelled{}}});
  EXPECT_THROW(decode<EventBatch>(bytes), InputError);
  const SkipWatch watch;
  EXPECT_EQ(decode<EventBatch>(bytes).events.size(), 1);
  EXPECT_TRUE(watch.missed_something());
}

}  // namespace
}  // namespace muster
