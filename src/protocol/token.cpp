#include "protocol/token.h"

#include <fmt/core.h>

#include <array>

#include "base/crypto.h"
#include "base/error.h"
#include "base/text.h"

namespace muster {
namespace {

constexpr std::string_view prefix = "muster:";
constexpr std::string_view proxy_suffix = "/proxy";
constexpr std::array<std::string_view, 5> role_names{"viewer", "user", "admin", "agent", "enrolled agent"};

}  // namespace

std::string_view name_of(TokenRole role) { return role_names.at(static_cast<std::size_t>(role)); }

TokenRole role_named(std::string_view name) {
  for (const TokenRole role : {TokenRole::viewer, TokenRole::user, TokenRole::admin, TokenRole::agent}) {
    if (name == name_of(role)) return role;
  }
  throw InputError(fmt::format("there is no role \"{}\"", name),
                   suggestion(name, {"agent", "user", "viewer", "admin"}));
}

std::string Token::text() const {
  return fmt::format("{}{}@{}/{}{}", prefix, secret, address, fingerprint, proxied ? proxy_suffix : "");
}

Token Token::parse(std::string_view text) {
  text = trim(text);
  const bool proxied = text.ends_with(proxy_suffix);
  if (proxied) text.remove_suffix(proxy_suffix.size());
  const std::size_t at = text.find('@');
  const std::size_t slash = text.find('/', at);
  if (text.starts_with(prefix) && slash != std::string_view::npos) {
    Token token{std::string(text.substr(at + 1, slash - at - 1)), std::string(text.substr(slash + 1)),
                std::string(text.substr(prefix.size(), at - prefix.size())), proxied};
    const bool is_hex = token.secret.find_first_not_of("0123456789abcdef") == std::string::npos;
    if (is_sha256(token.fingerprint) && !token.address.empty() && !token.secret.empty() && is_hex) return token;
  }
  throw InputError("that is not a Muster token, or not all of one",
                   "copy the whole line that `muster token create` prints");
}

}  // namespace muster
