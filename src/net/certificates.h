#pragma once

#include <string>

#include "base/file.h"

struct ssl_ctx_st;

namespace muster::net {

/// The controller's own certificate authority, kept in one private file and made on first use.
class Authority {
 public:
  explicit Authority(const fs::path& file);

  /// The SHA-256 of its certificate, which tokens pin.
  std::string fingerprint() const;

  /// Gives a TLS context a fresh server certificate for `host`, signed by this authority.
  void equip_server(ssl_ctx_st* context, const std::string& host) const;

 private:
  std::string pem_;
};

/// Makes a TLS context accept only servers whose certificate was signed by the authority with this fingerprint.
/// `fingerprint` must outlive the context.
void pin_authority(ssl_ctx_st* context, const std::string& fingerprint);

}  // namespace muster::net
