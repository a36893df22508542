#include "files/glob.h"

#include <gtest/gtest.h>

#include "base/error.h"
#include "platform/files.h"

namespace muster {
namespace {

class Glob : public testing::Test {
 protected:
  static std::string times(int count, const std::string& text) { return join(Strings(count, text), ""); }

  Strings matches(const std::string& pattern) const {
    Strings names;
    for (const fs::path& path : glob((folder_.path() / pattern).string())) {
      names.push_back(path.lexically_relative(folder_.path()).generic_string());
    }
    return names;
  }

  platform::TemporaryFolder folder_;
};

TEST_F(Glob, MatchesStarsAndNestedBraces) {
  for (const char* name : {"a.c", "a.h", "d/b.c", "d/e/c.o"}) write_file(folder_.path() / name, "");
  EXPECT_EQ(matches("**/*.c"), (Strings{"a.c", "d/b.c"}));
  EXPECT_EQ(matches("d/**"), (Strings{"d/b.c", "d/e", "d/e/c.o"}));
  EXPECT_EQ(matches("{a.{c,h},./d/?}"), (Strings{"a.c", "a.h", "d/e"}));
}

TEST_F(Glob, RepeatedDoubleStarsReadEachFolderOnce) {
  write_file(folder_.path() / (times(40, "d/") + "x"), "");
  EXPECT_EQ(matches(times(20, "**/d/") + "x"), Strings{times(40, "d/") + "x"});
}

TEST_F(Glob, TooManyAlternativesAreRefused) { EXPECT_THROW(matches(times(30, "{a,b}")), InputError); }

TEST_F(Glob, CirclesOfLinksAreRefused) {
  for (const char* name : {"a", "b"}) fs::create_symlink(".", folder_.path() / name);
  EXPECT_THROW(matches(times(30, "*/") + "x"), InputError);
}

}  // namespace
}  // namespace muster
