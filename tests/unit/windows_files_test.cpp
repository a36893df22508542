#include <gtest/gtest.h>

#include <algorithm>

#include "base/error.h"
#include "files/path_map.h"
#include "files/shipping/portable_executable.h"
#include "files/windows_layout.h"

namespace muster {
namespace {

ManifestEntry file_entry(std::string path, char content = 'a') {
  return {.path = std::move(path), .content = std::string(64, content)};
}

ManifestEntry link_entry(std::string path, std::string target) {
  return {.path = std::move(path), .kind = EntryKind::link, .content = std::move(target)};
}

Strings paths_on_windows(std::vector<ManifestEntry> entries) {
  const Manifest fitted = fit_for_windows({std::move(entries)});
  Strings paths(fitted.entries.size());
  std::ranges::transform(fitted.entries, paths.begin(), &ManifestEntry::path);
  return paths;
}

TEST(WindowsLayout, RefusesNamesThatWindowsForbids) {
  for (const char* path : {"a/b:c", "a?", "a\\..\\..\\b", "end.", "end /a", "Nul", "a/com1.txt", "a\tb", "\xff"}) {
    EXPECT_THROW(paths_on_windows({file_entry(path)}), Error) << path;
  }
  EXPECT_EQ(paths_on_windows({file_entry("com10/null/.é a")}), Strings{"com10/null/.é a"});
}

TEST(WindowsLayout, RefusesOnlyDifferentFilesThatDifferInCase) {
  EXPECT_THROW(paths_on_windows({file_entry("a/X"), file_entry("A/x", 'b')}), Error);
  EXPECT_THROW(paths_on_windows({file_entry("a"), file_entry("A/x")}), Error);
  EXPECT_EQ(paths_on_windows({file_entry("A/x"), file_entry("a/X"), file_entry("a/y")}), (Strings{"A/x", "a/y"}));
}

TEST(WindowsLayout, CopiesWhatLinksLeadTo) {
  EXPECT_EQ(paths_on_windows({link_entry("p/a", "b/inner"), link_entry("p/b", "../p/c/"), file_entry("p/c/file"),
                              link_entry("p/c/inner", "file")}),
            (Strings{"p/a", "p/b/file", "p/b/inner", "p/c/file", "p/c/inner"}));
}

TEST(WindowsLayout, LeavesOutLinksThatLeadNowhere) {
  EXPECT_EQ(
      paths_on_windows({file_entry("p/file"), link_entry("p/a", "b"), link_entry("p/b", "a"), link_entry("p/up", "."),
                        link_entry("p/system", "/etc"), link_entry("p/out", "../../..")}),
      Strings{"p/file"});
}

TEST(PathMap, TranslatesTheDrivesOfAWindowsClient) {
  const PathMap paths("/work", {R"(C:\My Code\shop)"});
  EXPECT_EQ(paths.locate(R"(c:\My Code\shop\a b)"), "/work/C/My Code/shop/a b");
  EXPECT_EQ(paths.rewrite(R"(--data=c:/my code/SHOP\d\e \n)"), R"(--data=/work/C/My Code/shop/d/e \n)");
  for (const char* text : {R"(C:\My Code\shopping)", R"(D:\My Code\shop)"}) EXPECT_EQ(paths.rewrite(text), text);
}

TEST(PortableExecutable, FindsNothingInADamagedFile) {
  std::string file = "MZ" + std::string(0x3A, '\0') + std::string("\x40\0\0\0PE\0\0", 8) + std::string(600, '\xff');
  for (; !file.empty(); file.pop_back()) EXPECT_EQ(PortableExecutable(file).imports(), Strings());
}

}  // namespace
}  // namespace muster
