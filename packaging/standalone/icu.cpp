// Debian's libxml2 turns to ICU for an encoding that iconv lacks. This empty block stands in for ICU's 30 MB of tables.
#include <unicode/utypes.h>

#include <array>

extern "C" {
alignas(16) extern const std::array<char, 64> U_ICUDATA_ENTRY_POINT{};
}
