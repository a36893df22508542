#include "runners/dotnet/protocols/json_fields.h"

#include "base/error.h"
#include "base/text.h"

namespace muster::dotnet {
namespace {

bool starts_with_surrogate(std::string_view text, std::string_view second_digits) {
  return text.size() >= 6 && lower(text.substr(0, 3)) == "\\ud" && contains(second_digits, lower(text.substr(3, 1)));
}

std::string without_lone_surrogates(std::string_view text) {
  std::string repaired;
  while (!text.empty()) {
    const bool is_pair = starts_with_surrogate(text, "89ab") && starts_with_surrogate(text.substr(6), "cdef");
    if (!is_pair && starts_with_surrogate(text, "89abcdef")) {
      repaired += "\\ufffd";
      text.remove_prefix(6);
      continue;
    }
    const std::size_t escape_size = is_pair ? 12 : 2;
    const std::string_view piece = text.substr(0, text.front() == '\\' ? escape_size : 1);
    repaired += piece;
    text.remove_prefix(piece.size());
  }
  return repaired;
}

}  // namespace

Json parse_message(std::string_view message) {
  Json parsed = Json::parse(message, nullptr, false);
  if (parsed.is_discarded()) parsed = Json::parse(without_lone_surrogates(valid_utf8(message)), nullptr, false);
  if (parsed.is_discarded()) throw Error("the test host sent a message that is not JSON");
  return parsed;
}

}  // namespace muster::dotnet
