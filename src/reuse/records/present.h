#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "reuse/code/outlines.h"
#include "reuse/places.h"
#include "reuse/records/content_hashes.h"
#include "reuse/records/record.h"

namespace muster::reuse {

/// The files as they are now, in the terms of a record. It looks at each once. One thread uses it at a time.
class Present {
 public:
  struct File {
    std::optional<platform::FileStamp> stamp;
    std::string mode;
    std::optional<std::string> hash;
  };

  Present(const Places& places, std::string hashing_key, ContentHashes& hashes, Outlines& outlines)
      : places_(places), hashing_key_(std::move(hashing_key)), hashes_(hashes), outlines_(outlines) {}

  const Places& places() const { return places_; }
  const std::optional<platform::FileStamp>& stamp_of(const std::string& path) { return look_at(path).stamp; }

  std::string digest_of(const std::string& path);
  static std::string digest_of_kind(const std::optional<platform::FileStamp>& stamp);
  std::string digest_of_names(const Strings& names, const StringMap& patterns) const;
  bool is_absent_above(const std::string& name);

  /// Outlining many files at once is quicker.
  void prepare_outlines(InputKind kind, const Strings& paths, Job& job);

  /// Null for a file that is not sound code.
  const Outline* outline_of(InputKind kind, const std::string& path, Job& job);
  std::string digest_of_part(const std::string& path, const Outline& outline, const std::string& part);

  /// Says how an input has changed, as in "src/cart.py has changed". Empty if it has not.
  std::string change_in(const Input& input, Job& job);

 private:
  File& look_at(const std::string& path);
  const std::string& hash_of(const std::string& path);
  std::string change_in_code(const Input& input, const std::string& path, Job& job);

  const Places& places_;
  std::string hashing_key_;
  ContentHashes& hashes_;
  Outlines& outlines_;
  std::unordered_map<std::string, File> files_;
  std::unordered_map<std::string, std::string> digests_;
  std::unordered_map<std::string, Strings> names_;
};

}  // namespace muster::reuse
