#include "files/gitignore.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster {
namespace {

bool ignores(std::string_view patterns, std::string_view path, bool is_folder = false) {
  IgnoreRules rules;
  rules.add(patterns, "");
  return rules.ignores(path, is_folder);
}

TEST(IgnoreRules, ASlashAnchorsAPattern) {
  EXPECT_TRUE(ignores("*.log", "deep/down/a.log"));
  EXPECT_TRUE(ignores("/a.log", "a.log"));
  EXPECT_FALSE(ignores("/a.log", "deep/a.log"));
  EXPECT_FALSE(ignores("doc/*.txt", "more/doc/a.txt"));
  EXPECT_FALSE(ignores("doc/*.txt", "doc/more/a.txt"));
}

TEST(IgnoreRules, ATrailingSlashMeansFoldersOnly) {
  EXPECT_TRUE(ignores("out/", "a/out", true));
  EXPECT_FALSE(ignores("out/", "a/out", false));
}

TEST(IgnoreRules, TheLastMatchWins) {
  EXPECT_FALSE(ignores("*.log\n!keep.log", "keep.log"));
  EXPECT_TRUE(ignores("!keep.log\n*.log", "keep.log"));
}

TEST(IgnoreRules, ReadsCommentsEscapesAndLineEnds) {
  EXPECT_FALSE(ignores("#a", "#a"));
  EXPECT_TRUE(ignores("\\#a", "#a"));
  EXPECT_TRUE(ignores("\\!a", "!a"));
  EXPECT_TRUE(ignores("a  \r\nb\r\n", "a"));
  EXPECT_TRUE(ignores("a\\ ", "a "));
  EXPECT_FALSE(ignores("a[b", "a[b"));
}

TEST(IgnoreRules, ManyStarsDoNotBacktrackWithoutEnd) {
  EXPECT_FALSE(ignores("*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*a*b", std::string(200, 'a')));
}

class Repository : public testing::Test {
 protected:
  void SetUp() override { git({"init", "--quiet"}); }

  std::string git(Strings arguments) const {
    arguments.insert(arguments.begin(), "git");
    const StringMap environment{{"PATH", platform::environment()["PATH"]}, {"GIT_CONFIG_NOSYSTEM", "1"}};
    const platform::Completed completed = platform::run_to_end({arguments, top(), environment});
    EXPECT_TRUE(completed.status.succeeded()) << completed.output;
    return completed.output;
  }

  Strings files_in(const fs::path& folder) const {
    Strings names;
    for (const fs::path& path : files_not_ignored(folder, [](const fs::path&) { return false; })) {
      if (!fs::is_directory(path)) names.push_back(path.lexically_relative(top()).generic_string());
    }
    std::ranges::sort(names);
    return names;
  }

  const fs::path& top() const { return folder_.path(); }

 private:
  platform::TemporaryFolder folder_;
};

TEST_F(Repository, RulesFromAboveApplyToAFolderInside) {
  write_file(top() / ".gitignore", "*.log\n/app/secret\n");
  write_file(top() / ".git/info/exclude", "mine\n");
  for (const char* name : {"app/a.log", "app/secret", "app/mine", "app/code.py"}) write_file(top() / name, "");
  EXPECT_EQ(files_in(top() / "app"), Strings{"app/code.py"});
}

TEST_F(Repository, AFolderThatIsAskedForIsWantedThoughIgnored) {
  write_file(top() / ".gitignore", "*\n");
  write_file(top() / "generated/test_a.py", "");
  EXPECT_EQ(files_in(top() / "generated"), Strings{"generated/test_a.py"});
}

TEST_F(Repository, ATrackedFileIsNeverIgnored) {
  write_file(top() / ".gitignore", "data/\n");
  for (const char* name : {"data/golden.txt", "data/scratch.txt"}) write_file(top() / name, "");
  git({"add", "--force", "data/golden.txt"});
  EXPECT_EQ(files_in(top()), (Strings{".gitignore", "data/golden.txt"}));
}

TEST_F(Repository, AgreesWithGitOnRandomPatterns) {
  for (const char* folder : {"", "a/", "a/b/", "a/b/a/", "b/", "b/ab/"}) {
    for (const char* name : {"c", "a.c", "bc", "C1", "]", "-"}) write_file(top() / folder / name, "");
  }
  const Strings parts{"a",   "b",    "c",     "*",    "**",  "?",      "*.c",          "a*",  "*c",
                      "\\c", "[ab]", "[!a]c", "[]-]", "?.?", "[a-c]*", "[[:upper:]]1", "[^c]"};
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp): a failure must repeat.
  const auto patterns = [&] {
    std::string text;
    for (int line = 0; line < 3; ++line) {
      text += std::string(random() % 3 == 0 ? "!" : "") + (random() % 4 == 0 ? "/" : "");
      Strings chosen(1 + (random() % 3));
      for (std::string& part : chosen) part = parts[random() % parts.size()];
      text += join(chosen, "/") + (random() % 4 == 0 ? "/\n" : "\n");
    }
    return text;
  };
  for (int round = 0; round < 150; ++round) {
    const std::string outer = patterns();
    const std::string inner = patterns();
    write_file(top() / ".gitignore", outer);
    write_file(top() / "a/.gitignore", inner);
    Strings expected = split(git({"ls-files", "-z", "--others", "--exclude-standard"}), '\0');
    expected.pop_back();
    std::ranges::sort(expected);
    ASSERT_EQ(files_in(top()), expected) << outer << "and in a/:\n" << inner;
  }
}

}  // namespace
}  // namespace muster
