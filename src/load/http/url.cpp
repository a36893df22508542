#include "load/http/url.h"

#include <algorithm>
#include <boost/url/parse.hpp>
#include <boost/url/url.hpp>

#include "base/text.h"

namespace muster::load {
namespace {

bool is_unsendable(char c) {
  return static_cast<unsigned char>(c) <= ' ' || static_cast<unsigned char>(c) >= 0x7F || c == '"' || c == '<' ||
         c == '>';
}

/// Boost.URL refuses characters that browsers let through, and rewrites escapes. Escaping every "%" prevents both.
std::string shielded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool odd = is_unsendable(c) || contains("%[]{}|\\^`", {&c, 1});
    out += odd ? percent_encode({&c, 1}) : std::string(1, c);
  }
  return out;
}

}  // namespace

std::optional<Url> Url::split(std::string_view text) {
  Url url;
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || !text.substr(colon).starts_with("://")) return std::nullopt;
  url.secure = colon == 5;
  if (!equal_ignoring_case(text.substr(0, colon), url.secure ? "https" : "http")) return std::nullopt;
  text = text.substr(0, text.find('#'));
  std::size_t end = colon + 3;
  while (end < text.size() && text[end] != '/' && text[end] != '?') ++end;
  url.origin = text.substr(0, end);
  url.host = url.authority = url.origin.substr(colon + 3);
  url.target = text.substr(end);
  url.host =
      url.host.starts_with('[') ? url.host.substr(1, url.host.find(']') - 1) : url.host.substr(0, url.host.find(':'));
  return url;
}

std::optional<Url> Url::parse(std::string_view text) {
  std::optional<Url> url = split(text);
  if (!url) return std::nullopt;
  const auto authority = boost::urls::parse_authority(url->authority);
  if (!authority || authority->has_userinfo() || url->host.empty()) return std::nullopt;
  url->port = !authority->has_port() ? (url->secure ? 443 : 80) : authority->port_number();
  return url->port == 0 ? std::nullopt : url;
}

std::string_view Url::path() const {
  const std::string_view path = target.substr(0, target.find('?'));
  return path.empty() ? "/" : path;
}

void as_http_url(std::string& url) {
  if (url.starts_with("ws://") || url.starts_with("wss://")) url.replace(0, 2, "http");
}

void append_sendable(std::string& out, std::string_view text) {
  while (true) {
    const auto odd = std::ranges::find_if(text, is_unsendable);
    out.append(text.begin(), odd);
    if (odd == text.end()) return;
    out += percent_encode({odd, 1});
    text = {odd + 1, text.end()};
  }
}

std::string resolve_reference(std::string_view base, std::string_view reference) {
  reference = trim(reference.substr(0, reference.find('#')));
  const std::optional<Url> from = Url::parse(base);
  if (!from || Url::parse(reference)) return std::string(reference);
  if (reference.starts_with("//")) return (from->secure ? "https:" : "http:") + std::string(reference);
  constexpr std::string_view stand_in = "http://h";
  const std::string path = std::string(stand_in) + shielded(from->path());
  const std::string relative = shielded(reference);
  const auto start = boost::urls::parse_uri(path);
  const auto link = boost::urls::parse_relative_ref(relative);
  boost::urls::url resolved;
  if (!start || !link || !boost::urls::resolve(*start, *link, resolved)) return {};
  std::string target = percent_decode(std::string_view(resolved.buffer()).substr(stand_in.size()));
  // Boost.URL keeps the steps that lead above the root, and browsers drop them.
  while (target.starts_with("/../") || target == "/..") target.erase(0, 3);
  return std::string(from->origin) + (target.empty() ? "/" : target);
}

}  // namespace muster::load
