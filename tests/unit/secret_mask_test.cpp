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

TEST(SecretMask, HidesWhatUsualEncodersMakeOfASecret) {
  const SecretMask mask(StringMap{{"A", "Xk3_p9/Qw+7z-L m4@"}, {"B", "pâss'word&4711"}});
  for (const char* text : {"Xk3_p9%2FQw%2B7z-L%20m4%40", "Xk3_p9/Qw%2B7z-L%20m4%40", "Xk3_p9%2fQw%2b7z-L+m4%40",
                           "p\\u00e2ss'word&4711", "pâss&#x27;word&amp;4711", "WGszX3A5L1F3\r\nKzd6LUwgbTRA"}) {
    const std::string masked = mask.hide(text);
    EXPECT_TRUE(masked.starts_with("***") && masked.ends_with("***")) << masked;
  }
}

TEST(SecretMask, KeepsTextInUtf16Readable) {
  const SecretMask mask(StringMap{{"A", "made-up-4711"}});
  for (const std::string charset : {"UTF-16LE", "UTF-16BE"})
    EXPECT_EQ(from_charset(mask.hide(to_charset("é made-up-4711.", charset)), charset), "é ***A***.");
}

}  // namespace
}  // namespace muster
