#pragma once

#include <cstdint>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "base/text.h"
#include "platform/io.h"

namespace muster::platform {

enum class FileKind : std::uint8_t { file, folder, link, other };

/// Enough about a file to tell that it has not changed.
struct FileStamp {
  FileKind kind = FileKind::other;
  std::uint32_t mode = 0;
  std::uint64_t size = 0;
  std::int64_t modified_ns = 0;
  std::int64_t changed_ns = 0;
  std::uint64_t inode = 0;

  bool operator==(const FileStamp&) const = default;
};

/// Describes a link itself, not its target. Nothing if there is no such file.
std::optional<FileStamp> stamp_of(const std::string& path);

/// Calls `visit` with the name and stamp of each entry of a folder. Throws Error if it cannot be read.
void list_folder(const std::string& folder, const std::function<void(std::string_view, const FileStamp&)>& visit);

void set_modified_time(const fs::path& path, std::int64_t modified_ns);

/// Removes a tree even if a test made parts of it read-only. Never follows a link.
void remove_tree(const fs::path& path) noexcept;

/// A new file for reading and writing, which goes when it is closed. Null if none can be made.
std::FILE* open_nameless_file();

/// Replaces a file in one step, readable by its owner alone.
void write_private_file(const fs::path& path, std::string_view bytes);

/// As `write_private_file`, but leaves an existing file as it is.
void create_private_file(const fs::path& path, std::string_view bytes);

/// Makes a folder, with its parents, that only its owner can enter. An existing one is left as it is.
void create_private_folder(const fs::path& path);

/// A new private folder, removed with all that it holds.
class TemporaryFolder {
 public:
  explicit TemporaryFolder(const fs::path& parent = fs::temp_directory_path());
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { remove_tree(path_); }

  const fs::path& path() const { return path_; }

 private:
  fs::path path_;
  Handle lock_;  ///< Tells other processes that the folder is in use.
};

/// Locks a file until the handle closes or the process dies. Nothing if another holder has it.
std::optional<Handle> try_lock(const fs::path& path);

bool is_executable(const fs::path& path);

/// Whether the file is a program in this platform's machine code.
bool is_native_program(const fs::path& path);

/// Whether the file's bytes hold `text`.
bool file_holds(const fs::path& path, std::string_view text);

/// Looks `name` up in the PATH of `environment`.
std::optional<fs::path> find_program(const std::string& name, const StringMap& environment);

/// Whether the operating system's packages own this path, so that every agent is expected to have its own.
bool is_system_path(const fs::path& path);

/// The shared libraries that `programs` load from outside the system's folders. DLLs are not this function's job.
std::vector<fs::path> private_libraries(const std::vector<fs::path>& programs);

/// Makes programs started with `environment` look in `folders` first for shared libraries.
void prefer_library_folders(StringMap& environment, const Strings& folders);

}  // namespace muster::platform
