#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster::load {

/// The parts of an http or https URL, as views of its text.
struct Url {
  bool secure = false;
  std::string_view origin;     ///< "https://shop.example:8443".
  std::string_view authority;  ///< "shop.example:8443".
  std::string_view host;       ///< Without the brackets of an IPv6 address.
  std::uint16_t port = 0;
  std::string_view target;  ///< The path and query, which may both be empty.

  static std::optional<Url> parse(std::string_view text);
  std::string_view path() const;
};

/// Appends a URL, or part of one, escaping only what cannot be sent as it is.
void append_sendable(std::string& out, std::string_view text);

/// Where a link or a redirect leads. Empty if it makes no sense.
std::string resolve_reference(std::string_view base, std::string_view reference);

}  // namespace muster::load
