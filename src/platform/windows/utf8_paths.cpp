// libstdc++ 12.2 turns a path into UTF-8, but a string into a path with mbrtowc, in a locale that cannot be UTF-8. So
// the linker sends it here (--wrap=mbrtowc). GCC 12.3 needs none of this.

#include <boost/nowide/utf/utf.hpp>
#include <cwchar>

/// Gives one UTF-16 unit a call. A character that takes two leaves its last byte, and the second unit in `state`.
extern "C" std::size_t __wrap_mbrtowc(wchar_t* unit, const char* bytes, std::size_t size, std::mbstate_t* state) {
  namespace utf = boost::nowide::utf;
  if (bytes == nullptr || size == 0 || *bytes == '\0') {
    if (unit != nullptr) *unit = L'\0';
    return 0;
  }
  wchar_t units[2] = {0xFFFD, 0};
  std::size_t used = 1;
  const char* next = bytes;
  if (state != nullptr && *state != 0) {
    units[0] = static_cast<wchar_t>(*state);
  } else if (const utf::code_point point = utf::utf_traits<char>::decode(next, bytes + size);
             utf::is_valid_codepoint(point)) {
    utf::utf_traits<wchar_t>::encode(point, units);
    used = static_cast<std::size_t>(next - bytes) - (units[1] != 0 ? 1 : 0);
  }
  if (state != nullptr) *state = units[1];
  if (unit != nullptr) *unit = units[0];
  return used;
}
