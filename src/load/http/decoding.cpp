#include "load/http/decoding.h"

#define ZLIB_CONST
#include <brotli/decode.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <memory>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "formats/encodings.h"

namespace muster::load {
namespace {

constexpr int gzip_or_zlib = MAX_WBITS + 32;
constexpr int bare_deflate = -MAX_WBITS;
// Browsers look this far for a page's own word on its charset.
constexpr std::size_t declaration_bytes = 1024;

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

std::optional<std::string> from_brotli(std::string_view bytes) {
  const std::unique_ptr<BrotliDecoderState, void (*)(BrotliDecoderState*)> state(
      BrotliDecoderCreateInstance(nullptr, nullptr, nullptr), BrotliDecoderDestroyInstance);
  if (!state) return std::nullopt;
  const auto* next = reinterpret_cast<const std::uint8_t*>(bytes.data());
  std::size_t left = bytes.size();
  std::string out;
  BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
  while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && out.size() <= Response::most_kept_bytes) {
    std::array<char, 16384> buffer;
    std::size_t room = buffer.size();
    auto* into = reinterpret_cast<std::uint8_t*>(buffer.data());
    result = BrotliDecoderDecompressStream(state.get(), &left, &next, &room, &into, nullptr);
    out.append(buffer.data(), buffer.size() - room);
  }
  return result == BROTLI_DECODER_RESULT_SUCCESS ? std::optional(std::move(out)) : std::nullopt;
}

std::string decompress(std::string& body, std::string_view coding) {
  if (coding.empty() || coding == "identity") return {};
  if (coding != "gzip" && coding != "x-gzip" && coding != "deflate" && coding != "br") {
    return "the response has an encoding other than gzip, deflate or br; leave it out of Accept-Encoding";
  }
  std::optional<std::string> plain = coding == "br" ? from_brotli(body) : inflated(body, gzip_or_zlib);
  if (!plain && coding == "deflate") plain = inflated(body, bare_deflate);
  if (!plain) return "the compressed response is damaged, or over 64 MiB";
  body = std::move(*plain);
  return {};
}

std::string word_after(std::string_view text, std::string_view key) {
  const std::size_t found = text.find(key);
  if (found == std::string_view::npos) return {};
  text.remove_prefix(std::min(text.find_first_not_of("\"' ", found + key.size()), text.size()));
  return std::string(text.substr(0, text.find_first_of("\"'; />")));
}

bool is_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; });
}

std::string declared_charset(std::string_view page) {
  const std::string start = lower(page.substr(0, declaration_bytes));
  const std::string charset =
      start.starts_with("<?xml")
          ? word_after(start.substr(0, start.find('>')), "encoding=")
          : word_after(std::string_view(start).substr(std::min(start.find("<meta"), start.size())), "charset=");
  // What could be read as ASCII is not UTF-16, whatever it says.
  return charset.starts_with("utf-16") ? "" : charset;
}

/// In lower case. It takes a byte-order mark off the body.
std::string charset_of(Response& response) {
  for (const auto& [mark, charset] : {std::pair<std::string_view, const char*>{"\xEF\xBB\xBF", "utf-8"},
                                      {"\xFF\xFE", "utf-16le"},
                                      {"\xFE\xFF", "utf-16be"}}) {
    if (!response.body.starts_with(mark)) continue;
    response.body.erase(0, mark.size());
    return charset;
  }
  const std::string type = lower(response.header("content-type").value_or(""));
  std::string charset = word_after(type, "charset=");
  if (charset.empty() && (contains(type, "html") || contains(type, "xml"))) charset = declared_charset(response.body);
  // Browsers fall back on this one.
  if (charset.empty() && type.starts_with("text/") && !is_ascii(response.body) &&
      valid_utf8(response.body) != response.body)
    return "windows-1252";
  return charset;
}

}  // namespace

std::string decode_body(Response& response) {
  std::string& body = response.body;
  if (body.empty() || std::exchange(response.is_decoded, true)) return {};
  if (response.size > Response::most_kept_bytes) return "the response is over 64 MiB, too large to examine";
  if (const std::optional<std::string_view> header = response.header("content-encoding")) {
    for (Strings codings = split(lower(*header), ','); !codings.empty(); codings.pop_back()) {
      if (std::string problem = decompress(body, trim(codings.back())); !problem.empty()) return problem;
    }
  }
  const std::string charset = charset_of(response);
  if (charset.empty() || charset == "utf-8" || charset == "utf8" || charset == "binary") return {};
  if (!charset.starts_with("utf-") && is_ascii(body)) return {};
  try {
    // Servers that name either mean this one, and browsers read them so.
    body = from_charset_leniently(body, charset == "iso-8859-1" || charset == "us-ascii" ? "windows-1252" : charset);
  } catch (const InputError&) {
    return "the response has a charset that this machine does not know";
  }
  return {};
}

}  // namespace muster::load
