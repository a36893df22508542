#include "controller/storage/backup.h"

#include "base/error.h"
#include "controller/controller.h"
#include "controller/failover/leadership.h"
#include "controller/storage/file_store.h"
#include "controller/storage/recovery.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/upkeep.h"

namespace muster {
namespace {

/// The store is copied by itself. The rest of these are a cache, or mean something only to a live process.
bool is_left_out(const std::string& name) {
  return name.starts_with(sqlite_file) || name == database_file || name == shipped_folder || name == "owners" ||
         name == lock_file || name == leader_file;
}

/// Whatever is removed meanwhile is left out, and any other failure is thrown.
void copy_tree(const fs::path& from, const fs::path& to) {
  try {
    const fs::file_status status = fs::symlink_status(from);
    if (fs::is_symlink(status)) fs::copy_symlink(from, to);
    if (fs::is_regular_file(status)) fs::copy_file(from, to);
    if (!fs::is_directory(status)) return;
    fs::create_directory(to, from);
    for (const fs::directory_entry& entry : fs::directory_iterator(from))
      copy_tree(entry, to / entry.path().filename());
  } catch (const fs::filesystem_error& error) {
    if (platform::stamp_of(from.string()))
      throw Error("cannot back up " + from.string() + ": " + error.code().message());
  }
}

}  // namespace

void back_up(const StoreLocation& location, const fs::path& destination) {
  const fs::path& data_folder = location.data_folder;
  if (!fs::exists(data_folder / authority_file) || !(location.database || fs::exists(data_folder / sqlite_file))) {
    throw InputError("no controller has run from " + data_folder.string(), "give its folder with --data");
  }
  check_folder_suits_database(location);
  const fs::path target = (fs::weakly_canonical(fs::absolute(destination)) / "").parent_path();
  if (fs::exists(target) && !(fs::is_directory(target) && fs::is_empty(target))) {
    throw InputError(destination.string() + " already exists", "name a new folder for each backup");
  }
  if (is_within(target, fs::canonical(data_folder))) {
    throw InputError("a backup cannot be inside the data folder", "choose a folder elsewhere, best on another disk");
  }
  fs::create_directories(target.parent_path());
  platform::remove_abandoned_folders(target.parent_path());
  const platform::TemporaryFolder draft(target.parent_path());

  // The store goes first, so that every artifact that it names has already arrived.
  Store store(location);
  store.copy_to(draft.path());
  for (const fs::directory_entry& entry : fs::directory_iterator(data_folder)) {
    const fs::path name = entry.path().filename();
    if (!is_left_out(name.string())) copy_tree(entry, draft.path() / name);
  }
  {
    Store copy({draft.path()});
    end_live_runs(copy);
  }
  platform::flush_disk(draft.path());
  fs::rename(draft.path(), target);
  platform::flush_disk(target);
  store.add_action({unix_now(), platform::user_name(), "", "made a backup in " + target.string()});
}

}  // namespace muster
