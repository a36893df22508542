#include "formats/encodings.h"

#include <libxml/encoding.h>
#include <libxml/tree.h>
#include <openssl/evp.h>

#include <memory>

#include <libxml/xmlerror.h>
#include "base/error.h"
#include "base/text.h"

namespace muster {
namespace {

const unsigned char* bytes_of(std::string_view text) { return reinterpret_cast<const unsigned char*>(text.data()); }

std::string convert(std::string_view text, const std::string& charset,
                    int (*step)(xmlCharEncodingHandler*, xmlBuffer*, xmlBuffer*), bool lenient = false) {
  // To .NET, "utf-16" is the little-endian kind.
  const std::string name = equal_ignoring_case(charset, "utf-16") ? "UTF-16LE" : charset;
  const std::unique_ptr<xmlCharEncodingHandler, int (*)(xmlCharEncodingHandler*)> handler(
      xmlFindCharEncodingHandler(name.c_str()), xmlCharEncCloseFunc);
  if (!handler) throw InputError("there is no character set \"" + charset + "\"", "use a name such as windows-1252");
  using Buffer = std::unique_ptr<xmlBuffer, void (*)(xmlBuffer*)>;
  // libxml2 would otherwise print each byte that it cannot convert.
  if (lenient) xmlSetStructuredErrorFunc(nullptr, [](void*, auto) {});
  const Buffer in(xmlBufferCreate(), xmlBufferFree);
  const Buffer out(xmlBufferCreate(), xmlBufferFree);
  xmlBufferAdd(in.get(), bytes_of(text), static_cast<int>(text.size()));
  for (int left = xmlBufferLength(in.get()); left > 0; left = xmlBufferLength(in.get())) {
    step(handler.get(), out.get(), in.get());
    if (xmlBufferLength(in.get()) < left) continue;
    if (!lenient) throw InputError("the text is not valid for " + charset);
    xmlBufferShrink(in.get(), 1);
    xmlBufferCCat(out.get(), "\xEF\xBF\xBD");
  }
  return {reinterpret_cast<const char*>(xmlBufferContent(out.get())),
          static_cast<std::size_t>(xmlBufferLength(out.get()))};
}

}  // namespace

std::string to_base64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4 + 1, '\0');
  text.resize(
      EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()), bytes_of(bytes), static_cast<int>(bytes.size())));
  return text;
}

std::string from_base64(std::string_view text) {
  std::string packed(text);
  std::erase_if(packed, [](char c) { return contains(" \t\r\n", {&c, 1}); });
  std::string bytes(packed.size(), '\0');
  const int size = EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data()), bytes_of(packed),
                                   static_cast<int>(packed.size()));
  if (size < 0) throw InputError("the text is not base64");
  bytes.resize(size - (packed.ends_with('=') ? 1 : 0) - (packed.ends_with("==") ? 1 : 0));
  return bytes;
}

std::string to_charset(std::string_view utf8, const std::string& charset) {
  return convert(utf8, charset, xmlCharEncOutFunc);
}

std::string from_charset(std::string_view bytes, const std::string& charset) {
  return convert(bytes, charset, xmlCharEncInFunc);
}

std::string from_charset_leniently(std::string_view bytes, const std::string& charset) {
  return convert(bytes, charset, xmlCharEncInFunc, true);
}

}  // namespace muster
