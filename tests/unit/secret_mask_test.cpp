#include "agent/secrets/secret_mask.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "formats/encodings.h"

namespace muster {
namespace {

TEST(SecretMask, HidesEachFormOfASecretAndCanUndoThat) {
  const std::string token = "made/up&4711-0815-abcdefghij";
  const SecretMask mask(StringMap{{"TOKEN", token}, {"KEY", "{\nfirst-line-of-key\nsecond-line-of-key\n}"}});
  for (const auto& [text, masked] : StringMap{
           {fmt::format("a {0}{0}", token), "a ***TOKEN******TOKEN***"},
           {"?t=" + percent_encode(token), "?t=***TOKEN:url***"},
           {"'made/up&...defghij'", "'***TOKEN[0:8]***...***TOKEN[21:28]***'"},
           {"E  second-line-of-key\nE  }", "E  ***KEY[20:38]***\nE  }"},
           {"made/up and { stay }", "made/up and { stay }"},
       }) {
    EXPECT_EQ(mask.hide(text), masked);
    EXPECT_EQ(mask.reveal(masked), text);
  }
  for (const std::string user : {"a:", "an:", "ann:"}) {
    const std::string header = to_base64(user + token + "!");
    EXPECT_TRUE(contains(mask.hide(header), "***TOKEN:base64-")) << header;
    EXPECT_EQ(mask.reveal(mask.hide(header)), header);
  }
}

}  // namespace
}  // namespace muster
