#include "files/shipping/project_files.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "platform/files.h"
#include "platform/process.h"
#include "platform/system.h"

namespace muster {
namespace {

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
    for (const auto& [name, stamp] : project_files(folder, [](const fs::path&) { return false; })) {
      const bool is_leaf = !fs::is_directory(name) || fs::is_empty(name);
      if (is_leaf) names.push_back(fs::path(name).lexically_relative(top()).generic_string());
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

TEST_F(Repository, AnIgnoredFolderKeepsItsForcedFiles) {
  write_file(top() / ".gitignore", "data/\n");
  write_file(top() / "data/.gitignore", "*.log\n");
  for (const char* name : {"data/golden.log", "data/run.log"}) write_file(top() / name, "");
  git({"add", "--force", "data/golden.log"});
  EXPECT_EQ(files_in(top() / "data"), (Strings{"data/.gitignore", "data/golden.log"}));
}

TEST_F(Repository, EmptyFoldersBelongUnlessIgnoredAndDeletedFilesDoNot) {
  write_file(top() / ".gitignore", "cache/\n");
  write_file(top() / "deleted", "");
  git({"add", "deleted"});
  fs::remove(top() / "deleted");
  for (const char* name : {"out/deep", "out/cache", ":(odd", "cache"}) fs::create_directories(top() / name);
  EXPECT_EQ(files_in(top()), (Strings{".gitignore", ":(odd", "out/deep"}));
}

TEST_F(Repository, SubmodulesAndInnerRepositoriesAnswerForThemselves) {
  for (const char* inner : {"inner", "module"}) {
    git({"init", "--quiet", inner});
    write_file(top() / inner / ".git/info/exclude", "secret\n");
    for (const char* name : {"code", "secret"}) write_file(top() / inner / name, "");
  }
  fs::create_directory(top() / "unfetched");
  for (const char* name : {"module", "unfetched"}) {
    git({"update-index", "--add", "--cacheinfo", "160000," + std::string(40, '1') + "," + name});
  }
  EXPECT_EQ(files_in(top()), (Strings{"inner/code", "module/code", "unfetched"}));
}

TEST_F(Repository, RulesCountInAFolderThatIsNoRepository) {
  fs::remove_all(top() / ".git");
  write_file(top() / ".gitignore", "secret\n");
  for (const char* name : {"code", "secret"}) write_file(top() / name, "");
  EXPECT_EQ(files_in(top()), (Strings{".gitignore", "code"}));
}

TEST_F(Repository, ADamagedIndexIsAnError) {
  write_file(top() / ".git/index", "damaged");
  EXPECT_THROW(files_in(top()), InputError);
}

TEST_F(Repository, RulesThatGitCannotReadAreAnError) {
  fs::create_symlink(".gitignore", top() / ".gitignore");
  EXPECT_THROW(files_in(top()), InputError);
}

}  // namespace
}  // namespace muster
