#include <gtest/gtest.h>

#include "base/error.h"
#include "platform/files.h"
#include "runners/dotnet/build/run_settings.h"
#include "runners/dotnet/metadata/assembly.h"
#include "runners/dotnet/protocols/framing.h"
#include "runners/dotnet/protocols/json_fields.h"

namespace muster::dotnet {
namespace {

void expect_whole_messages_only(std::string (*frame)(std::string_view), Unframe unframe) {
  for (const std::size_t size : {0, 1, 127, 128, 16'384}) {
    const std::string message(size, '\n');
    const std::string bytes = frame(message) + frame("next");
    for (std::size_t cut = 0; cut < frame(message).size(); ++cut) {
      std::string_view part = std::string_view(bytes).substr(0, cut);
      ASSERT_FALSE(unframe(part));
      ASSERT_EQ(part.size(), cut);
    }
    std::string_view whole = bytes;
    EXPECT_EQ(unframe(whole), message);
    EXPECT_EQ(unframe(whole), "next");
    EXPECT_TRUE(whole.empty());
  }
}

TEST(DotnetFraming, WaitsForAWholeMessage) {
  expect_whole_messages_only(with_length_prefix, take_length_prefixed);
  expect_whole_messages_only(with_headers, take_with_headers);
}

TEST(DotnetFraming, AcceptsUnixLineEnds) {
  std::string_view bytes = "Content-Length: 2\nContent-Type: x\n\n{}";
  EXPECT_EQ(take_with_headers(bytes), "{}");
}

TEST(DotnetFraming, RejectsALengthThatCannotBeRead) {
  std::string_view endless = "\xff\xff\xff\xff\xff\xff";
  EXPECT_THROW(take_length_prefixed(endless), Error);
  std::string_view absent = "Content-Type: x\r\n\r\n{}";
  EXPECT_THROW(take_with_headers(absent), Error);
}

TEST(DotnetJson, RepairsHalfASurrogatePair) {
  EXPECT_EQ(as_text(parse_message(R"("\uD800 \uD83D\uDE00 \\uD800")")), "\uFFFD \U0001F600 \\uD800");
  EXPECT_THROW(parse_message("{"), Error);
}

TEST(DotnetAssembly, GivesEachTypeOneSpelling) {
  EXPECT_EQ(plain_type_name("Shop.Outer+Inner`1[[System.Int32, System]], Shop"), "Shop.Outer.Inner");
  EXPECT_EQ(plain_type_name("Shop.Outer`12+Inner"), "Shop.Outer.Inner");
  EXPECT_EQ(plain_type_name("Shop.Cart2<List<Int32>,String>(\"a.b\")"), "Shop.Cart2");
}

TEST(DotnetAssembly, RejectsWhatIsNotOne) {
  EXPECT_THROW(parse_assembly(""), InputError);
  EXPECT_THROW(parse_assembly("MZ" + std::string(200, '\xff')), InputError);
  EXPECT_THROW(parse_assembly("MZ" + std::string(200, '\0')), InputError);
}

TEST(DotnetRunSettings, KeepsWhatItDoesNotKnow) {
  const platform::TemporaryFolder folder;
  write_file(folder.path() / "a.runsettings",
             R"(<RunSettings><Other a="1"><B>é &amp; b</B></Other><NUnit><Where>x</Where></NUnit></RunSettings>)");
  RunSettings settings(folder.path() / "a.runsettings");
  settings.apply_argument("NUnit.Where=cat == <A&B>");
  settings.apply_argument(R"(TestRunParameters.Parameter(name="url", value="a=b"))");

  EXPECT_EQ(settings.xml(),
            R"(<RunSettings><Other a="1"><B>é &amp; b</B></Other><NUnit><Where>cat == &lt;A&amp;B&gt;</Where></NUnit>)"
            R"(<TestRunParameters><Parameter name="url" value="a=b"/></TestRunParameters></RunSettings>)");
}

TEST(DotnetRunSettings, RefusesOtherArgumentsWithoutShowingTheirValues) {
  try {
    RunSettings().apply_argument("--password=hunter2");
    FAIL() << "it was accepted";
  } catch (const InputError& error) {
    EXPECT_TRUE(contains(error.what(), "--password"));
    EXPECT_FALSE(contains(error.what(), "hunter2"));
  }
}

}  // namespace
}  // namespace muster::dotnet
