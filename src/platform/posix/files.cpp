#include "platform/files.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <array>
#include <memory>

#include "platform/posix/errors.h"
#include "platform/upkeep.h"

namespace muster::platform {
namespace {

constexpr std::int64_t ns_per_second = 1'000'000'000;
constexpr std::string_view temporary_prefix = "muster.tmp.";

FileKind kind_of(mode_t mode) {
  if (S_ISREG(mode)) return FileKind::file;
  if (S_ISDIR(mode)) return FileKind::folder;
  return S_ISLNK(mode) ? FileKind::link : FileKind::other;
}

std::optional<FileStamp> stamp_at(int folder, const char* name) {
  struct stat status{};
  if (fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0) return std::nullopt;
  return FileStamp{.kind = kind_of(status.st_mode),
                   .mode = status.st_mode & 0777U,
                   .size = static_cast<std::uint64_t>(status.st_size),
                   .modified_ns = (status.st_mtim.tv_sec * ns_per_second) + status.st_mtim.tv_nsec,
                   .changed_ns = (status.st_ctim.tv_sec * ns_per_second) + status.st_ctim.tv_nsec,
                   .inode = status.st_ino};
}

/// Writes a private draft, and gives it its name only when it is whole.
void publish(const fs::path& path, std::string_view bytes, int (*name)(const char*, const char*)) {
  create_private_folder(path.parent_path());
  std::string draft = path.string() + ".XXXXXX";
  const Handle file(mkostemp(draft.data(), O_CLOEXEC));
  if (!file) fail("write " + path.string());
  const bool published = write(file.get(), bytes.data(), bytes.size()) == static_cast<ssize_t>(bytes.size()) &&
                         fsync(file.get()) == 0 && (name(draft.c_str(), path.c_str()) == 0 || errno == EEXIST);
  const int error = errno;
  unlink(draft.c_str());
  if (!published) fail("write " + path.string(), error);
}

Handle open_folder(const fs::path& path) {
  return Handle(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
}

Handle open_lock_file(const fs::path& path) {
  Handle file(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0600));
  if (!file) fail("open " + path.string());
  return file;
}

bool wait_for_shared_lock(const Handle& file) {
  while (flock(file.get(), LOCK_SH) != 0) {
    if (errno != EINTR) return false;
  }
  return true;
}

}  // namespace

std::optional<FileStamp> stamp_of(const std::string& path) { return stamp_at(AT_FDCWD, path.c_str()); }

void list_folder(const std::string& folder, const std::function<void(std::string_view, const FileStamp&)>& visit) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) fail("read " + folder);
  while (const dirent* entry = readdir(listing.get())) {
    const std::string_view name = entry->d_name;
    if (name == "." || name == "..") continue;
    if (const std::optional<FileStamp> stamp = stamp_at(dirfd(listing.get()), entry->d_name)) visit(name, *stamp);
  }
}

void set_modified_time(const fs::path& path, std::int64_t modified_ns) {
  const std::int64_t time = std::max<std::int64_t>(modified_ns, 0);
  const std::array<timespec, 2> times{{{0, UTIME_OMIT}, {time / ns_per_second, time % ns_per_second}}};
  if (utimensat(AT_FDCWD, path.c_str(), times.data(), AT_SYMLINK_NOFOLLOW) != 0) fail("date " + path.string());
}

void remove_tree(const fs::path& path) noexcept {
  std::error_code error;
  if (fs::symlink_status(path, error).type() == fs::file_type::directory) {
    fs::permissions(path, fs::perms::owner_all, fs::perm_options::add, error);
    for (fs::directory_iterator entry(path, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
      remove_tree(entry->path());
    }
  }
  fs::remove(path, error);
}

std::FILE* open_nameless_file() { return std::tmpfile(); }

void write_private_file(const fs::path& path, std::string_view bytes) { publish(path, bytes, rename); }

void create_private_file(const fs::path& path, std::string_view bytes) { publish(path, bytes, link); }

void create_private_folder(const fs::path& path) {
  std::error_code reported_below;
  const fs::path folder = (fs::absolute(path) / "").lexically_normal().parent_path();
  fs::create_directories(folder.parent_path(), reported_below);
  if (mkdir(folder.c_str(), 0700) != 0 && errno != EEXIST) fail("create " + folder.string());
}

TemporaryFolder::TemporaryFolder(const fs::path& parent) {
  // Until it is locked, another process may take it for abandoned.
  do {
    std::string name = (parent / temporary_prefix).string() + "XXXXXX";
    if (mkdtemp(name.data()) == nullptr) fail("create a folder in " + parent.string());
    path_ = name;
    lock_ = open_folder(path_);
    if (!lock_ && errno != ENOENT) fail("open " + name);
    wait_for_shared_lock(lock_);  // Where folders cannot be locked, nobody can sweep them either.
  } while (!stamp_of(path_.string()));
}

void remove_abandoned_folders(const fs::path& parent) {
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(parent.c_str()), closedir);
  if (!listing) return;
  while (const dirent* entry = readdir(listing.get())) {
    if (!std::string_view(entry->d_name).starts_with(temporary_prefix)) continue;
    const Handle folder = open_folder(parent / entry->d_name);
    struct stat status{};
    if (folder && fstat(folder.get(), &status) == 0 && status.st_uid == geteuid() &&
        flock(folder.get(), LOCK_EX | LOCK_NB) == 0) {
      remove_tree(parent / entry->d_name);
    }
  }
}

std::optional<DiskRoom> room_for(const fs::path& folder) {
  struct statvfs disk{};
  struct stat status{};
  if (statvfs(folder.c_str(), &disk) != 0 || disk.f_blocks == 0 || (disk.f_flag & ST_RDONLY) != 0 ||
      stat(folder.c_str(), &status) != 0) {
    return std::nullopt;
  }
  DiskRoom room{status.st_dev, disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize};
  const std::uint64_t bytes_per_file = disk.f_files == 0 ? 0 : std::max<std::uint64_t>(room.capacity / disk.f_files, 1);
  if (bytes_per_file > 0 && disk.f_favail < room.free / bytes_per_file) {
    room.free = disk.f_favail * bytes_per_file;
    room.bytes_per_file = bytes_per_file;
  }
  return room;
}

void make_private(const fs::path& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0 || (status.st_mode & 077U) == 0 || status.st_uid != geteuid()) return;
  if (chmod(path.c_str(), status.st_mode & 0700U) != 0 && errno != EROFS) fail("protect " + path.string());
}

void flush_disk(const fs::path& folder) {
  if (syncfs(open_folder(folder).get()) != 0) fail("write " + folder.string());
}

Handle lock_shared(const fs::path& path) {
  Handle file = open_lock_file(path);
  if (!wait_for_shared_lock(file)) fail("lock " + path.string());
  return file;
}

std::optional<Handle> try_lock(const fs::path& path) {
  Handle file = open_lock_file(path);
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) fail("lock " + path.string());
  return std::nullopt;
}

}  // namespace muster::platform
