#include "platform/files.h"

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/error.h"
#include "platform/upkeep.h"
#include "platform/windows/access.h"

namespace muster::platform {
namespace {

constexpr std::int64_t ns_per_tick = 100;
constexpr std::int64_t ticks_before_1970 = 116'444'736'000'000'000;
constexpr std::string_view temporary_prefix = "muster.tmp.";
// Until it is locked, a new temporary folder looks abandoned.
constexpr Seconds time_to_lock_s = 60;
// Virus scanners and indexers hold a new file for a moment.
constexpr int tries_while_held = 40;
constexpr DWORD pause_while_held_ms = 25;

[[noreturn]] void fail_on(const char* verb, const fs::path& path) {
  const DWORD error = GetLastError();
  fail(verb + (" " + path.string()), error);
}

std::int64_t unix_ns(LARGE_INTEGER time) {
  return std::clamp<std::int64_t>(time.QuadPart - ticks_before_1970, 0, INT64_MAX / ns_per_tick) * ns_per_tick;
}

/// Symbolic links and junctions are. Compressed and cloud files are reparse points too, but only files.
bool is_link(const Owned& file) {
  FILE_ATTRIBUTE_TAG_INFO tag{};
  return GetFileInformationByHandleEx(file.get(), FileAttributeTagInfo, &tag, sizeof tag) &&
         (tag.FileAttributes & FILE_ATTRIBUTE_REPARSE_POINT) != 0 && IsReparseTagNameSurrogate(tag.ReparseTag);
}

std::optional<FileStamp> stamp_at(const fs::path& path) {
  const Owned file = open_shared(path, FILE_READ_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
  BY_HANDLE_FILE_INFORMATION about{};
  FILE_BASIC_INFO times{};
  if (!file || !GetFileInformationByHandle(file.get(), &about) ||
      !GetFileInformationByHandleEx(file.get(), FileBasicInfo, &times, sizeof times)) {
    return std::nullopt;
  }
  const auto has = [&](DWORD attribute) { return (about.dwFileAttributes & attribute) != 0; };
  FileStamp stamp{.kind = has(FILE_ATTRIBUTE_DIRECTORY) ? FileKind::folder : FileKind::file,
                  // Any file may be a script that a Linux agent is to run.
                  .mode = has(FILE_ATTRIBUTE_READONLY) && !has(FILE_ATTRIBUTE_DIRECTORY) ? 0555U : 0755U,
                  .size = std::uint64_t{about.nFileSizeHigh} << 32U | about.nFileSizeLow,
                  .modified_ns = unix_ns(times.LastWriteTime),
                  .changed_ns = unix_ns(times.ChangeTime),
                  .inode = std::uint64_t{about.nFileIndexHigh} << 32U | about.nFileIndexLow};
  if (has(FILE_ATTRIBUTE_REPARSE_POINT) && is_link(file)) stamp.kind = FileKind::link;
  return stamp;
}

/// Nothing if the folder cannot be read.
std::optional<std::vector<std::wstring>> names_in(const fs::path& folder) {
  WIN32_FIND_DATAW entry;
  HANDLE listing = FindFirstFileExW((folder / "*").c_str(), FindExInfoBasic, &entry, FindExSearchNameMatch, nullptr, 0);
  if (listing == INVALID_HANDLE_VALUE) return std::nullopt;
  std::vector<std::wstring> names;
  do {
    const std::wstring_view name = entry.cFileName;
    if (name != L"." && name != L"..") names.emplace_back(name);
  } while (FindNextFileW(listing, &entry));
  FindClose(listing);
  return names;
}

/// Writes a private draft, and gives it its name only when it is whole.
void publish(const fs::path& path, std::string_view bytes, DWORD how) {
  create_private_folder(path.parent_path());
  const fs::path draft = fs::path(path).concat("." + random_hex(4));
  PrivateAccess access;
  Owned file(CreateFileW(draft.c_str(), GENERIC_WRITE, 0, access.for_creating(), CREATE_NEW, 0, nullptr));
  if (!file) fail_on("write", path);
  DWORD written = 0;
  const bool is_whole =
      WriteFile(file.get(), bytes.data(), bytes.size(), &written, nullptr) && FlushFileBuffers(file.get());
  DWORD error = GetLastError();
  file = Owned();
  for (int tries = 0; is_whole && tries < tries_while_held; ++tries) {
    error = MoveFileExW(draft.c_str(), path.c_str(), how | MOVEFILE_WRITE_THROUGH) ? ERROR_SUCCESS : GetLastError();
    if (error != ERROR_ACCESS_DENIED && error != ERROR_SHARING_VIOLATION) break;
    Sleep(pause_while_held_ms);
  }
  DeleteFileW(draft.c_str());
  if (!is_whole || (error != ERROR_SUCCESS && error != ERROR_ALREADY_EXISTS)) fail("write " + path.string(), error);
}

/// Nothing if another holder has it, and `how` says not to wait.
std::optional<Handle> lock_file(const fs::path& path, DWORD how) {
  Owned file = open_shared(path, GENERIC_READ | GENERIC_WRITE, OPEN_ALWAYS);
  if (!file) fail_on("open", path);
  OVERLAPPED from_start{};
  if (LockFileEx(file.get(), how, 0, 1, 0, &from_start)) return Handle(new Resource(std::move(file)));
  if (GetLastError() != ERROR_LOCK_VIOLATION) fail_on("lock", path);
  return std::nullopt;
}

/// Many test programs read their arguments in the local code page, which may lack a letter of the user's name.
fs::path spelled_in_ascii(const fs::path& path) {
  if (std::ranges::all_of(path.native(), [](wchar_t c) { return c < 0x80; })) return path;
  std::array<wchar_t, MAX_PATH> name{};
  const DWORD size = GetShortPathNameW(path.c_str(), name.data(), name.size());
  return size > 0 && size < name.size() ? name.data() : path;
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::string& path) { return stamp_at(wide(path)); }

void list_folder(const std::string& folder, const std::function<void(std::string_view, const FileStamp&)>& visit) {
  const fs::path path = wide(folder);
  const auto names = names_in(path);
  if (!names) fail_on("read", path);
  for (const std::wstring& name : *names) {
    if (const std::optional<FileStamp> stamp = stamp_at(path / name)) visit(narrow(name), *stamp);
  }
}

void set_modified_time(const fs::path& path, std::int64_t modified_ns) {
  const Owned file = open_shared(path, FILE_WRITE_ATTRIBUTES, OPEN_EXISTING, FILE_FLAG_OPEN_REPARSE_POINT);
  const auto ticks =
      static_cast<std::uint64_t>((std::max<std::int64_t>(modified_ns, 0) / ns_per_tick) + ticks_before_1970);
  const FILETIME time{static_cast<DWORD>(ticks), static_cast<DWORD>(ticks >> 32U)};
  if (!file || !SetFileTime(file.get(), nullptr, nullptr, &time)) fail_on("date", path);
}

void remove_tree(const fs::path& path) noexcept {
  const DWORD attributes = GetFileAttributesW(path.c_str());
  if (attributes == INVALID_FILE_ATTRIBUTES) return;
  if ((attributes & FILE_ATTRIBUTE_READONLY) != 0) SetFileAttributesW(path.c_str(), FILE_ATTRIBUTE_NORMAL);
  if ((attributes & FILE_ATTRIBUTE_DIRECTORY) == 0) {
    DeleteFileW(path.c_str());
    return;
  }
  if ((attributes & FILE_ATTRIBUTE_REPARSE_POINT) == 0) {
    for (const std::wstring& name : names_in(path).value_or(std::vector<std::wstring>())) remove_tree(path / name);
  }
  RemoveDirectoryW(path.c_str());
}

// The C runtime's tmpfile writes to the root of the drive, which takes an administrator.
std::FILE* open_nameless_file() { return _wfopen((fs::temp_directory_path() / random_hex(16)).c_str(), L"w+bTD"); }

void write_private_file(const fs::path& path, std::string_view bytes) {
  publish(path, bytes, MOVEFILE_REPLACE_EXISTING);
}

void create_private_file(const fs::path& path, std::string_view bytes) { publish(path, bytes, 0); }

void create_private_folder(const fs::path& path) {
  std::error_code reported_below;
  const fs::path folder =
      ((path.empty() ? fs::current_path() : fs::absolute(path)) / "").lexically_normal().parent_path();
  if (fs::is_directory(folder, reported_below)) return;
  fs::create_directories(folder.parent_path(), reported_below);
  PrivateAccess access;
  if (!CreateDirectoryW(folder.c_str(), access.for_creating()) && GetLastError() != ERROR_ALREADY_EXISTS) {
    fail_on("create", folder);
  }
}

TemporaryFolder::TemporaryFolder(const fs::path& parent)
    : path_(spelled_in_ascii(parent) / (std::string(temporary_prefix) + random_hex(4))) {
  PrivateAccess access;
  if (!CreateDirectoryW(path_.c_str(), access.for_creating())) fail_on("create a folder in", parent);
  lock_ = Handle(new Resource(open_shared(path_, GENERIC_READ)));
}

void remove_abandoned_folders(const fs::path& parent) {
  for (const std::wstring& name : names_in(parent).value_or(std::vector<std::wstring>())) {
    const fs::path folder = parent / name;
    const std::optional<FileStamp> stamp = narrow(name).starts_with(temporary_prefix) ? stamp_at(folder) : std::nullopt;
    if (!stamp || static_cast<double>(stamp->modified_ns) / 1e9 > unix_now() - time_to_lock_s) continue;
    const bool is_unused = static_cast<bool>(Owned(
        CreateFileW(folder.c_str(), GENERIC_READ, 0, nullptr, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, nullptr)));
    if (is_unused) remove_tree(folder);
  }
}

std::optional<DiskRoom> room_for(const fs::path& folder) {
  std::error_code unknown;
  const fs::space_info space = fs::space(folder, unknown);
  if (unknown || space.capacity == 0) return std::nullopt;
  return DiskRoom{fs::hash_value(fs::absolute(folder, unknown).root_name()), space.capacity, space.available};
}

void make_private(const fs::path& path) {
  if (owner_of(path) == own_account()) PrivateAccess().apply_to(path);
}

// Flushing a whole disk takes an administrator.
void flush_disk(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file() && !FlushFileBuffers(open_shared(entry, GENERIC_WRITE).get())) fail_on("write", entry);
  }
}

Handle lock_shared(const fs::path& path) { return lock_file(path, 0).value(); }

std::optional<Handle> try_lock(const fs::path& path) {
  return lock_file(path, LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY);
}

}  // namespace muster::platform
