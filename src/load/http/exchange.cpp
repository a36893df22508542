#include "load/http/exchange.h"

#define ZLIB_CONST
#include <zlib.h>

#include <array>

#include "base/text.h"

namespace muster::load {
namespace {

// A larger buffer is given back, so that idle users stay small.
constexpr std::size_t most_idle_bytes = 2048;
constexpr int gzip_or_zlib = MAX_WBITS + 32;
constexpr int bare_deflate = -MAX_WBITS;

std::optional<std::string> inflated(std::string_view bytes, int format) {
  z_stream stream{.next_in = reinterpret_cast<const Bytef*>(bytes.data()), .avail_in = static_cast<uInt>(bytes.size())};
  if (inflateInit2(&stream, format) != Z_OK) return std::nullopt;
  std::string out;
  std::array<char, 16384> buffer;
  int result = Z_OK;
  while (result == Z_OK && out.size() <= Response::most_kept_bytes) {
    stream.next_out = reinterpret_cast<Bytef*>(buffer.data());
    stream.avail_out = buffer.size();
    result = inflate(&stream, Z_NO_FLUSH);
    out.append(buffer.data(), buffer.size() - stream.avail_out);
  }
  inflateEnd(&stream);
  return result == Z_STREAM_END ? std::optional(std::move(out)) : std::nullopt;
}

}  // namespace

void Response::clear() {
  status = 0;
  size = 0;
  sets_cookies = false;
  headers.clear();
  drop_body();
}

void Response::drop_body() {
  body.clear();
  if (body.capacity() > most_idle_bytes) body.shrink_to_fit();
}

void Response::add_header(std::string_view name, std::string_view value) {
  constexpr std::string_view set_cookie = "set-cookie";
  if (name.size() == set_cookie.size() && equal_ignoring_case(name, set_cookie)) sets_cookies = true;
  const std::size_t start = headers.size();
  headers.resize(start + name.size() + value.size() + 4);
  char* next = headers.data() + start;
  for (const std::string_view part : {name, std::string_view(": "), value, std::string_view("\r\n")}) {
    next += part.copy(next, part.size());
  }
}

void Response::add_body(std::string_view bytes) {
  size += bytes.size();
  if (keeps_body && size <= most_kept_bytes) body.append(bytes);
}

std::optional<std::string_view> Response::header(std::string_view name) const {
  std::optional<std::string_view> found;
  for_each_header(headers, [&](std::string_view other, std::string_view value) {
    if (!found && other.size() == name.size() && equal_ignoring_case(other, name)) found = value;
  });
  return found;
}

std::string Response::decode() {
  if (body.empty()) return {};
  if (size > most_kept_bytes) return "the response is over 64 MiB, too large to examine";
  const std::string coding = lower(header("content-encoding").value_or("identity"));
  if (coding == "identity") return {};
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate") {
    return "the response has an encoding other than gzip or deflate; leave it out of Accept-Encoding";
  }
  std::optional<std::string> plain = inflated(body, gzip_or_zlib);
  if (!plain && coding == "deflate") plain = inflated(body, bare_deflate);
  if (!plain) return "the compressed response is damaged, or over 64 MiB";
  body = std::move(*plain);
  return {};
}

}  // namespace muster::load
