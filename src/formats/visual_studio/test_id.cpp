#include "formats/visual_studio/test_id.h"

#include <boost/nowide/utf/convert.hpp>

#include "base/sha1.h"

namespace muster {

std::string visual_studio_id(std::string_view full_name) {
  std::string utf16le;
  for (const char16_t unit : boost::nowide::utf::convert_string<char16_t>(full_name.begin(), full_name.end())) {
    utf16le += {static_cast<char>(unit & 0xffU), static_cast<char>(unit >> 8U)};
  }
  const std::string digest = sha1(utf16le);
  // A GUID's first three fields are little-endian.
  constexpr int dash = -1;
  std::string id;
  for (const int byte : {3, 2, 1, 0, dash, 5, 4, dash, 7, 6, dash, 8, 9, dash, 10, 11, 12, 13, 14, 15}) {
    id += byte == dash ? "-" : digest.substr(2 * static_cast<std::size_t>(byte), 2);
  }
  return id;
}

}  // namespace muster
