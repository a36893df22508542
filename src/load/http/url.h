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
  std::uint16_t port = 0;      ///< Only from `parse`.
  std::string_view target;     ///< The path and query, which may both be empty.

  /// Nothing unless it is a valid http or https URL with no user in it.
  static std::optional<Url> parse(std::string_view text);

  /// For each request: only finds the parts. Origins validates each origin once.
  static std::optional<Url> split(std::string_view text);

  std::string_view path() const;
};

/// A WebSocket begins as an HTTP request, so ws:// and wss:// become http:// and https://.
void as_http_url(std::string& url);

/// Appends a URL, or part of one, escaping only what cannot be sent as it is.
void append_sendable(std::string& out, std::string_view text);

/// Where a link or a redirect leads. Empty if it makes no sense.
std::string resolve_reference(std::string_view base, std::string_view reference);

}  // namespace muster::load
