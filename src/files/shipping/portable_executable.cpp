#include "files/shipping/portable_executable.h"

#include <algorithm>

namespace muster {
namespace {

constexpr std::size_t section_size = 40;
constexpr std::size_t longest_dll_name = 255;

std::string_view bytes_from(std::string_view bytes, std::size_t offset) {
  return bytes.substr(std::min(offset, bytes.size()));
}

std::uint32_t number_at(std::string_view bytes, std::size_t offset, std::size_t width = 4) {
  const std::string_view digits = bytes_from(bytes, offset).substr(0, width);
  std::uint32_t number = 0;
  for (std::size_t index = digits.size(); index-- > 0;)
    number = number << 8U | static_cast<std::uint8_t>(digits[index]);
  return number;
}

}  // namespace

PortableExecutable::PortableExecutable(std::string_view file) : file_(file) {
  const std::string_view header = bytes_from(file, number_at(file, 0x3C));
  if (!file.starts_with("MZ") || number_at(header, 0) != 0x4550) return;  // "PE"
  optional_header_ = bytes_from(header, 24).substr(0, number_at(header, 20, 2));
  sections_ = bytes_from(header, 24 + optional_header_.size()).substr(0, number_at(header, 6, 2) * section_size);
}

std::string_view PortableExecutable::at_address(std::uint32_t address) const {
  for (std::size_t section = 0; section < sections_.size(); section += section_size) {
    const std::uint32_t start = number_at(sections_, section + 12);
    if (address >= start && address - start < number_at(sections_, section + 16)) {
      return bytes_from(file_, std::size_t{number_at(sections_, section + 20)} + (address - start));
    }
  }
  return {};
}

std::string_view PortableExecutable::directory(Directory which) const {
  const bool is_64_bit = number_at(optional_header_, 0, 2) == 0x20B;
  return at_address(number_at(optional_header_, (is_64_bit ? 112 : 96) + (8 * static_cast<std::size_t>(which))));
}

Strings PortableExecutable::imports() const {
  Strings names;
  const auto read_table = [&](Directory which, std::size_t row_size, std::size_t name_offset) {
    for (std::string_view rows = directory(which);; rows = bytes_from(rows, row_size)) {
      const std::uint32_t address = number_at(rows, name_offset);
      const std::string_view name = at_address(address).substr(0, longest_dll_name);
      if (address == 0 || name.empty()) return;
      names.emplace_back(name.substr(0, name.find('\0')));
    }
  };
  read_table(Directory::imports, 20, 12);
  read_table(Directory::delayed_imports, 32, 4);
  return names;
}

}  // namespace muster
