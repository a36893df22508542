#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace muster {

namespace fs = std::filesystem;

/// These throw Error, naming the file and the cause.
std::string read_file(const fs::path& path);
std::string read_file_part(const fs::path& path, std::uint64_t offset, std::size_t most);
void write_file(const fs::path& path, std::string_view bytes);

/// A file that a person saved, as UTF-8 without a byte-order mark. Throws InputError when it is over `most_bytes`.
std::string read_text_file(const fs::path& path, std::uintmax_t most_bytes);

/// Opens a file for writing, making its folder. `close_file` throws if any write failed.
std::ofstream create_file(const fs::path& path, std::ios::openmode mode = std::ios::trunc);
void close_file(std::ofstream& file, const fs::path& path);

/// Whether `path` is `folder` or lies inside it, judging by their names alone.
bool is_within(const fs::path& path, const fs::path& folder);

template <class Folders>
bool is_within_any(const fs::path& path, const Folders& folders) {
  return std::ranges::any_of(folders, [&](const fs::path& folder) { return is_within(path, folder); });
}

/// Whether `path` is relative, uses `/`, and has no empty, `.` or `..` part.
bool is_plain_relative_path(std::string_view path);

}  // namespace muster
