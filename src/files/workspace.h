#pragma once

#include <functional>
#include <string>

#include "files/blobs.h"
#include "platform/io.h"

namespace muster {

/// A folder that holds exactly the files of a manifest, for one run at a time.
///
/// The files are copies, so a test can write to them without harm to the blobs. The next run of the same project finds
/// the folder again, and repairs only what differs.
class Workspace {
 public:
  /// Takes a folder below `parent` that no live run is using. Runs with one `key` have much in common.
  Workspace(const fs::path& parent, const std::string& key);

  /// `fetch` is given the entries that must be laid out, and puts their content in `blobs`.
  void lay_out(const Manifest& manifest, const BlobStore& blobs, const std::function<void(const Manifest&)>& fetch);

  const fs::path& root() const { return root_; }

  static std::vector<CacheItem> inventory(const fs::path& parent);

  /// No workspace of that parent may be under construction meanwhile.
  static bool remove_unless_in_use(const fs::path& root);

 private:
  fs::path root_;
  platform::Handle lock_;
};

}  // namespace muster
