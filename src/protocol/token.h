#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace muster {

/// `enrolled` is the credential that an agent gets in exchange for a token of the role `agent`.
enum class TokenRole : std::uint8_t { viewer, user, admin, agent, enrolled };

std::string_view name_of(TokenRole role);

/// One of the four that a person can ask for. Throws InputError.
TokenRole role_named(std::string_view name);

/// All that a machine needs to reach a controller and to trust it.
struct Token {
  std::string address;      ///< "host:port", or several joined by commas.
  std::string fingerprint;  ///< The SHA-256 of the controller's CA certificate.
  std::string secret;
  bool proxied = false;  ///< A proxy answers at `address`, with a certificate that the system trusts.

  /// "muster:SECRET@HOST:PORT/FINGERPRINT", and then "/proxy" if it is `proxied`.
  std::string text() const;

  /// Throws InputError, never quoting the text.
  static Token parse(std::string_view text);
};

}  // namespace muster
