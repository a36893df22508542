#include "load/http/url.h"

#include <libxml/uri.h>
#include <libxml/xmlmemory.h>

#include <algorithm>
#include <charconv>
#include <memory>

#include "base/text.h"

namespace muster::load {
namespace {

bool is_unsendable(char c) {
  return static_cast<unsigned char>(c) <= ' ' || static_cast<unsigned char>(c) >= 0x7F || c == '"' || c == '<' ||
         c == '>';
}

/// libxml2 refuses characters that browsers let through, and rewrites escapes. Escaping every "%" prevents both.
std::string shielded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const bool odd = is_unsendable(c) || contains("%[]{}|\\^`", {&c, 1});
    out += odd ? percent_encode({&c, 1}) : std::string(1, c);
  }
  return out;
}

}  // namespace

std::optional<Url> Url::parse(std::string_view text) {
  Url url;
  const std::size_t colon = text.find(':');
  if (colon == std::string_view::npos || !text.substr(colon).starts_with("://")) return std::nullopt;
  url.secure = colon == 5;
  if (!equal_ignoring_case(text.substr(0, colon), url.secure ? "https" : "http")) return std::nullopt;
  text = text.substr(0, text.find('#'));
  std::size_t end = colon + 3;
  for (; end < text.size() && text[end] != '/' && text[end] != '?'; ++end) {
    if (text[end] == '@' || is_unsendable(text[end])) return std::nullopt;
  }
  url.origin = text.substr(0, end);
  url.host = url.authority = url.origin.substr(colon + 3);
  url.target = text.substr(end);
  url.port = url.secure ? 443 : 80;
  if (const std::size_t mark = url.host.rfind(':'); mark != std::string_view::npos && !url.host.ends_with(']')) {
    const auto [stop, error] = std::from_chars(url.host.begin() + mark + 1, url.host.end(), url.port);
    if (error != std::errc() || stop != url.host.end()) return std::nullopt;
    url.host = url.host.substr(0, mark);
  }
  if (url.host.starts_with('[') && url.host.ends_with(']')) url.host = url.host.substr(1, url.host.size() - 2);
  return url.host.empty() ? std::nullopt : std::optional(url);
}

std::string_view Url::path() const {
  const std::string_view path = target.substr(0, target.find('?'));
  return path.empty() ? "/" : path;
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
  const std::string stand_in = "http://h";
  const std::string path = stand_in + shielded(from->path());
  const std::string relative = shielded(reference);
  const std::unique_ptr<xmlChar, xmlFreeFunc> built(
      xmlBuildURI(reinterpret_cast<const xmlChar*>(relative.c_str()), reinterpret_cast<const xmlChar*>(path.c_str())),
      xmlFree);
  const std::string_view resolved = built ? reinterpret_cast<const char*>(built.get()) : "";
  if (!resolved.starts_with(stand_in + "/")) return {};
  return std::string(from->origin) + percent_decode(resolved.substr(stand_in.size()));
}

}  // namespace muster::load
