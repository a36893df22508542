#include "base/file.h"

#include <fmt/core.h>

#include <algorithm>
#include <boost/nowide/utf/convert.hpp>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/text.h"

namespace muster {
namespace {

[[noreturn]] void fail(std::string_view verb, const fs::path& path) {
  throw Error(fmt::format("cannot {} {}: {}", verb, path.string(), std::generic_category().message(errno)));
}

std::string from_utf16(std::string_view bytes, std::size_t high_byte) {
  std::u16string units(bytes.size() / 2, 0);
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    const auto byte = [&](std::size_t which) { return static_cast<unsigned char>(bytes[(2 * unit) + which]); };
    units[unit] = static_cast<char16_t>(byte(high_byte) << 8 | byte(1 - high_byte));
  }
  return boost::nowide::utf::convert_string<char>(units.data(), units.data() + units.size());
}

}  // namespace

std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("read", path);
  std::string bytes;
  for (std::size_t step = 4096; file; step *= 2) {
    const std::size_t size = bytes.size();
    bytes.resize(size + step);
    file.read(bytes.data() + size, static_cast<std::streamsize>(step));
    bytes.resize(size + static_cast<std::size_t>(file.gcount()));
  }
  if (file.bad()) fail("read", path);
  return bytes;
}

std::string read_file_part(const fs::path& path, std::uint64_t offset, std::size_t most) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail("read", path);
  std::string bytes(most, '\0');
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(bytes.data(), static_cast<std::streamsize>(most));
  if (file.bad()) fail("read", path);
  bytes.resize(static_cast<std::size_t>(file.gcount()));
  return bytes;
}

void write_file(const fs::path& path, std::string_view bytes) {
  std::ofstream file = create_file(path);
  file << bytes;
  close_file(file, path);
}

std::string read_text_file(const fs::path& path, std::uintmax_t most_bytes) {
  std::error_code error;
  const std::uintmax_t size = fs::file_size(path, error);
  if (error) throw InputError(fmt::format("cannot read {}: {}", path.string(), error.message()));
  if (size > most_bytes) {
    throw InputError(fmt::format("{} is over the limit of {} MiB for such a file", path.string(), most_bytes >> 20));
  }
  std::string bytes = read_file(path);
  if (bytes.starts_with("\xff\xfe")) return from_utf16(std::string_view(bytes).substr(2), 1);
  if (bytes.starts_with("\xfe\xff")) return from_utf16(std::string_view(bytes).substr(2), 0);
  if (bytes.starts_with("\xef\xbb\xbf")) bytes.erase(0, 3);
  return bytes;
}

std::ofstream create_file(const fs::path& path, std::ios::openmode mode) {
  std::ofstream file(path, std::ios::binary | mode);
  if (!file) {
    std::error_code reported_by_open;
    fs::create_directories(path.parent_path(), reported_by_open);
    file.open(path, std::ios::binary | mode);
  }
  if (!file) fail("write", path);
  return file;
}

void close_file(std::ofstream& file, const fs::path& path) {
  file.close();
  if (!file) fail("write", path);
}

bool is_within(const fs::path& path, const fs::path& folder) {
  const fs::path relative = path.lexically_relative(folder);
  return !relative.empty() && *relative.begin() != "..";
}

bool is_plain_relative_path(std::string_view path) {
  const auto is_special = [](const std::string& part) { return part.empty() || part == "." || part == ".."; };
  // Where a backslash separates names, it or a drive could lead anywhere.
  constexpr std::string_view forbidden("\0\\:", fs::path::preferred_separator == '/' ? 1 : 3);
  return path.find_first_of(forbidden) == std::string_view::npos && std::ranges::none_of(split(path, '/'), is_special);
}

}  // namespace muster
