#include <gtest/gtest.h>

#include "base/crypto.h"
#include "base/error.h"
#include "controller/api/failed_logins.h"
#include "files/agent_cache.h"
#include "files/manifest.h"
#include "platform/files.h"
#include "protocol/codec.h"

namespace muster {
namespace {

class Files : public testing::Test {
 protected:
  std::string source(const std::string& content) {
    std::string hash = sha256(content);
    write_file(locate_(hash), content);
    return hash;
  }

  /// Three packs long.
  std::string large_source() { return source(std::string((2 * most_pack_bytes) + 1, 'x')); }

  std::string put(const std::string& body) {
    ++requests_;
    return encode(store_.add(decode<Pack>(body)));
  }

  platform::TemporaryFolder folder_;
  BlobStore store_{folder_.path() / "store"};
  Locate locate_ = [this](const std::string& hash) { return folder_.path() / "sources" / hash; };
  BlobCall put_ = [this](const std::string& body) { return put(body); };
  BlobCall fetch_ = [this](const std::string& body) {
    const auto query = decode<BlobQuery>(body);
    return encode(read_pack(query.hashes, query.offset, locate_));
  };
  int requests_ = 0;
};

TEST_F(Files, AnUploadSurvivesTheLossOfEveryOtherReply) {
  const Strings hashes{source("small"), large_source(), source("")};
  upload_blobs(hashes, locate_, [&](const std::string& body) {
    std::string reply = put(body);
    if (requests_ % 2 == 1) throw Error("the connection broke");
    return reply;
  });
  for (const std::string& hash : hashes) EXPECT_TRUE(store_.check(hash, Scrutiny::content));
  EXPECT_EQ(requests_, 6);
  EXPECT_EQ(store_.inventory().size(), hashes.size());
}

TEST_F(Files, AnUploadStartsOverIfItsDraftIsLostOrSpoilt) {
  const std::string hash = large_source();
  const fs::path draft = store_.path_of(hash).string() + ".draft";
  write_file(draft, "spoilt");
  upload_blobs({hash}, locate_, [&](const std::string& body) {
    if (requests_ == 4) {
      EXPECT_TRUE(fs::remove(draft));
    }
    return put(body);
  });
  EXPECT_TRUE(store_.check(hash, Scrutiny::content));
}

TEST_F(Files, WrongBytesAreNeverStored) {
  const std::string hash = source("right");
  write_file(locate_(hash), "wrong");
  EXPECT_THROW(upload_blobs({hash}, locate_, put_), Error);
  EXPECT_THROW(download_blobs({hash}, store_, fetch_), Error);
  EXPECT_TRUE(store_.inventory().empty());
}

TEST_F(Files, ARefusalIsNotRetried) {
  const BlobCall refuse = [&](const std::string&) -> std::string {
    ++requests_;
    throw InputError("no");
  };
  EXPECT_THROW(upload_blobs({source("x")}, locate_, refuse), InputError);
  EXPECT_EQ(requests_, 1);
}

TEST_F(Files, APackCannotSwellPastItsLimit) {
  Pack pack = read_pack(Strings{source(std::string(most_pack_bytes, 'x'))}, 0, locate_);
  pack.chunks.push_back(pack.chunks.front());
  EXPECT_THROW(store_.add(pack), InputError);
}

TEST_F(Files, OnlyAbandonedDraftsAreRemoved) {
  const fs::path fresh = store_.path_of(sha256("fresh")).string() + ".draft";
  const fs::path old = store_.path_of(sha256("old")).string() + ".draft";
  for (const fs::path& draft : {fresh, old}) write_file(draft, "part");
  platform::set_modified_time(old, static_cast<std::int64_t>((unix_now() - (25 * 3600)) * 1e9));
  EXPECT_EQ(store_.inventory().size(), 1);
  EXPECT_TRUE(fs::exists(fresh));
  EXPECT_FALSE(fs::exists(old));
}

TEST_F(Files, AWorkspaceReplacedByALinkHarmsNothingOutside) {
  const std::string manifest = source(encode(Manifest{{{"a", EntryKind::file, 0644, 1, 0, source("a")}}}));
  const AgentCache cache(folder_.path() / "agent");
  const fs::path root = cache.lay_out(manifest, "key", fetch_)->root();
  write_file(folder_.path() / "outside/precious", "");
  platform::remove_tree(root);
  fs::create_directory_symlink(folder_.path() / "outside", root);
  EXPECT_EQ(read_file(cache.lay_out(manifest, "key", fetch_)->root() / "a"), "a");
  EXPECT_EQ(entries_of(folder_.path() / "outside"), std::vector{folder_.path() / "outside/precious"});
}

TEST_F(Files, TheRunnersCacheIsTrimmedOnlyWhileNoRunUsesIt) {
  const AgentCache cache(folder_.path());
  std::optional<platform::Handle> in_use = cache.use_runners_folder();
  write_file(cache.runners_folder() / "listings/one", "x");
  cache.trim(0, {});
  in_use.reset();
  cache.trim(parse_size("1MiB"), {});
  EXPECT_TRUE(fs::exists(cache.runners_folder() / "listings/one"));
  cache.trim(0, {});
  EXPECT_TRUE(fs::is_empty(cache.runners_folder()));
}

TEST_F(Files, IndexesOfHashesDoNotPileUp) {
  const fs::path indexes = folder_.path() / "hashes";
  for (int old = 0; old < 300; ++old) write_file(indexes / std::to_string(old), "");
  Shipment shipment(folder_.path());
  shipment.add(fs::canonical("/bin/sh"));
  make_manifest(shipment, indexes / "new");
  EXPECT_EQ(entries_of(indexes).size(), 256);
  EXPECT_TRUE(fs::exists(indexes / "new"));
}

TEST(Eviction, RemovesTheLongestUnusedAndPassesOverWhatIsInUse) {
  const Seconds now = unix_now();
  const auto removed_for = [&](CacheBounds bounds) {
    Strings removed;
    evict({{"new", 10, now}, {"in use", 10, now - 9000}, {"older", 10, now - 6000}, {"old", 10, now - 3000}}, bounds,
          [&](const CacheItem& item) {
            if (item.path != "in use") removed.push_back(item.path.string());
            return item.path != "in use";
          });
    return removed;
  };
  EXPECT_EQ(removed_for({40}), Strings());
  EXPECT_EQ(removed_for({20}), (Strings{"older", "old"}));
  EXPECT_EQ(removed_for({40, 5000}), Strings{"older"});
}

TEST(Eviction, SizesNeedAUnit) {
  EXPECT_EQ(parse_size("1.5 GiB"), 3U << 29U);
  EXPECT_EQ(parse_size("2mb"), 2'000'000);
  for (const char* bad : {"", "20", "-1GiB", "GiB", "1e30TB", "9999999999TiB"})
    EXPECT_THROW(parse_size(bad), InputError);
}

TEST(Manifests, NoPathLeavesTheFolder) {
  const auto file = [](const char* path) { return ManifestEntry{.path = path, .content = sha256("")}; };
  const ManifestEntry link{.path = "a/link", .kind = EntryKind::link, .content = "../.."};
  for (const char* path : {"", "/etc/x", "../x", "a/../../x", "a//x", "./x", "a/link", "a/link/x"}) {
    EXPECT_THROW(validate(Manifest{{file(path), link}}), InputError) << path;
  }
  EXPECT_THROW(validate(Manifest{{link, {.path = "a/link", .kind = EntryKind::folder}}}), InputError);
  EXPECT_NO_THROW(validate(Manifest{{file("a/..x"), link}}));
}

TEST(FailedLogins, AreCountedForEachAddressAndMinute) {
  FailedLogins failures;
  EXPECT_EQ(failures.add("a", 100), 1);
  EXPECT_EQ(failures.add("a", 159), 2);
  EXPECT_EQ(failures.add("b", 159), 1);
  EXPECT_EQ(failures.add("a", 160), 1);
}

}  // namespace
}  // namespace muster
