#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/text.h"

namespace muster {

/// Replaces a run's secrets in text, in a way that only one who knows them can undo. Any thread may use it.
///
/// A value becomes ***NAME***, a common encoding of it ***NAME:url***, and a telling part of it ***NAME[0:12]***.
class SecretMask {
 public:
  SecretMask() = default;
  explicit SecretMask(StringMap secrets);

  bool empty() const { return secrets_.empty(); }

  std::string hide(std::string text) const;
  std::string reveal(std::string text) const;

  /// Whether a file holds anything that `hide` would replace.
  bool is_in(const fs::path& file) const;

 private:
  struct Form {
    std::string text;
    std::string mask;
  };

  StringMap secrets_;
  std::vector<Form> forms_;
};

}  // namespace muster
