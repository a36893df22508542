#include "model/load/source_ranges.h"

#include <fmt/core.h>

#include <charconv>

#include "base/error.h"
#include "base/text.h"

namespace muster::load {
namespace {

template <class Number>
std::optional<Number> whole_number(std::string_view text) {
  text = trim(text);
  Number number = 0;
  const auto [stop, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && stop == text.end() ? std::optional(number) : std::nullopt;
}

std::optional<std::uint32_t> parse_address(const std::string& text) {
  const Strings parts = split(text, '.');
  std::uint32_t address = 0;
  for (const std::string& part : parts) {
    const std::optional<std::uint8_t> byte = whole_number<std::uint8_t>(part);
    if (!byte || parts.size() != 4) return std::nullopt;
    address = address << 8U | *byte;
  }
  return address;
}

template <class Parse>
auto parse_range(const std::string& name, const std::string& text, Parse parse, const std::string& example) {
  const Strings ends = split(text, '-');
  const auto first = parse(ends.front());
  const auto last = parse(ends.back());
  if (ends.size() > 2 || !first || !last || *first == 0 || *first > *last) {
    throw InputError(fmt::format("its {} \"{}\" is not a range", name, text),
                     fmt::format("write {}={}", name, example));
  }
  return std::pair(*first, *last);
}

}  // namespace

std::pair<std::uint32_t, std::uint32_t> parse_ip_range(const std::string& text) {
  return parse_range("ip_range", text, parse_address, "10.0.0.10-10.0.0.60, in IPv4");
}

std::pair<std::uint16_t, std::uint16_t> parse_source_ports(const std::string& text) {
  return parse_range("source_ports", text, whole_number<std::uint16_t>, "40000-50000");
}

}  // namespace muster::load
