#pragma once

// Who may open a file.

#include <string>

#include "platform/windows/native.h"

namespace muster::platform {

/// Access for the system, the administrators and one account alone, which the files of a folder inherit.
class PrivateAccess {
 public:
  /// `account` is a security identifier, such as "S-1-5-19".
  explicit PrivateAccess(const std::string& account);

  /// For this process's account.
  PrivateAccess();

  SECURITY_ATTRIBUTES* for_creating() { return &attributes_; }
  void apply_to(const fs::path& path) const;

 private:
  std::unique_ptr<void, decltype(&LocalFree)> descriptor_{nullptr, LocalFree};
  SECURITY_ATTRIBUTES attributes_{sizeof attributes_};
};

/// Security identifiers. The owner's is empty if it cannot be read.
const std::string& own_account();
std::string owner_of(const fs::path& path);

}  // namespace muster::platform
