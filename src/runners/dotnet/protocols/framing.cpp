#include "runners/dotnet/protocols/framing.h"

#include <fmt/core.h>

#include <charconv>
#include <cstdint>

#include "base/error.h"

namespace muster::dotnet {
namespace {

std::optional<std::string_view> take(std::string_view& bytes, std::size_t start, std::size_t length) {
  if (bytes.size() - start < length) return std::nullopt;
  const std::string_view message = bytes.substr(start, length);
  bytes.remove_prefix(start + length);
  return message;
}

[[noreturn]] void reject() { throw Error("the test host sent a message whose length cannot be read"); }

}  // namespace

std::string with_length_prefix(std::string_view message) {
  std::string frame;
  std::size_t length = message.size();
  for (; length >= 0x80; length >>= 7) frame += static_cast<char>((length & 0x7F) | 0x80);
  frame += static_cast<char>(length);
  return frame.append(message);
}

std::optional<std::string_view> take_length_prefixed(std::string_view& bytes) {
  constexpr std::size_t longest_prefix = 5;
  std::size_t length = 0;
  for (std::size_t index = 0; index < bytes.size(); ++index) {
    if (index == longest_prefix) reject();
    const auto byte = static_cast<std::uint8_t>(bytes[index]);
    length |= std::size_t{byte & 0x7FU} << (7 * index);
    if (byte < 0x80) return take(bytes, index + 1, length);
  }
  return std::nullopt;
}

std::string with_headers(std::string_view message) {
  return fmt::format("Content-Length: {}\r\nContent-Type: application/testingplatform\r\n\r\n{}", message.size(),
                     message);
}

std::optional<std::string_view> take_with_headers(std::string_view& bytes) {
  constexpr std::string_view length_header = "Content-Length: ";
  std::optional<std::size_t> length;
  // Hosts end lines as their operating system does.
  for (std::size_t start = 0, end = 0; (end = bytes.find('\n', start)) != std::string_view::npos; start = end + 1) {
    const std::string_view line = bytes.substr(start, end - start);
    if (line.empty() || line == "\r") {
      if (!length) reject();
      return take(bytes, end + 1, *length);
    }
    if (line.starts_with(length_header)) {
      const std::string digits(line.substr(length_header.size()));
      if (std::from_chars(digits.data(), digits.data() + digits.size(), length.emplace()).ec != std::errc()) reject();
    }
  }
  return std::nullopt;
}

}  // namespace muster::dotnet
