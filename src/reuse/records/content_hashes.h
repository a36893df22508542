#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "platform/files.h"

namespace muster::reuse {

struct HashedFile {
  std::string path;
  std::string stamp;
  std::string hash;
};

struct HashedFiles {
  std::vector<HashedFile> files;
};

/// Hashes files, and spares later runs on this machine the reading of those that have not been touched since.
class ContentHashes {
 public:
  explicit ContentHashes(fs::path file);

  /// Empty if it cannot be read, or no longer has this stamp.
  std::string of(const std::string& path, const platform::FileStamp& stamp);
  void save();

 private:
  struct Entry {
    std::string stamp;
    std::string hash;
    bool is_settled = true;  ///< It was old enough that another change would have given it another stamp.
    bool is_used = false;
  };

  fs::path file_;
  std::unordered_map<std::string, Entry> entries_;
  bool has_news_ = false;
};

}  // namespace muster::reuse
