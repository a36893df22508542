#include "agent/environment/deployment.h"

#include <ranges>
#include <thread>

#include "base/crypto.h"
#include "base/error.h"
#include "base/log.h"
#include "files/eviction.h"
#include "files/manifest.h"
#include "platform/system.h"
#include "platform/upkeep.h"

namespace muster {
namespace {

constexpr Seconds deployment_patience_s = 600;
constexpr const char* record_extension = ".paths";

fs::path records_folder() { return platform::muster_home() / "deployed"; }

fs::path lock_of(fs::path record) { return record.replace_extension(".lock"); }

/// One run at a time may deploy or take away.
platform::Handle wait_for_turn() {
  platform::create_private_folder(records_folder());
  const Seconds deadline = steady_now() + deployment_patience_s;
  for (; steady_now() < deadline; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
    if (std::optional<platform::Handle> turn = platform::try_lock(records_folder() / "turn")) return std::move(*turn);
  }
  throw DeploymentConflict("another run has been copying its deployment items for over " +
                           format_duration(deployment_patience_s));
}

std::set<fs::path> paths_in_record(const fs::path& record) {
  const Strings paths = split(read_file(record), '\0');
  return {paths.begin(), paths.end()};
}

/// Takes away what a killed run deployed, unless it is in use or has been touched since.
void clear_up_after(const fs::path& record, const std::set<fs::path>& in_use) {
  const std::int64_t recorded_ns = platform::stamp_of(record.string()).value_or(platform::FileStamp()).modified_ns;
  const std::set<fs::path> paths = paths_in_record(record);
  std::error_code holds_other_files;
  for (const fs::path& path : std::views::reverse(paths)) {
    const std::optional<platform::FileStamp> stamp = platform::stamp_of(path.string());
    const bool is_ours = stamp && (stamp->kind == platform::FileKind::folder || stamp->changed_ns <= recorded_ns);
    if (is_ours && !in_use.contains(path)) fs::remove(path, holds_other_files);
  }
  for (const fs::path& part : {record, lock_of(record)}) platform::remove_tree(part);
}

/// The copies that live runs use, apart from the run of `own_record`. Clears up after dead ones.
std::set<fs::path> used_by_others(const fs::path& own_record, const std::set<fs::path>& own_paths) {
  std::set<fs::path> paths;
  std::vector<fs::path> abandoned;
  for (const fs::path& record : entries_of(records_folder())) {
    if (record == own_record || record.extension() != record_extension) continue;
    if (platform::try_lock(lock_of(record))) {
      abandoned.push_back(record);
    } else {
      paths.merge(paths_in_record(record));
    }
  }
  for (const fs::path& record : abandoned) {
    std::set<fs::path> in_use = own_paths;
    in_use.insert(paths.begin(), paths.end());
    clear_up_after(record, in_use);
  }
  return paths;
}

}  // namespace

Deployment::~Deployment() {
  try {
    const platform::Handle turn = record_.empty() ? platform::Handle() : wait_for_turn();
    const std::set<fs::path> of_others = record_.empty() ? std::set<fs::path>() : used_by_others(record_, added_);
    std::error_code holds_other_files;
    for (const fs::path& path : std::views::reverse(added_)) {
      if (!of_others.contains(path)) fs::remove(path, holds_other_files);
    }
    if (record_.empty()) return;
    record_in_use_ = {};
    for (const fs::path& part : {record_, lock_of(record_)}) platform::remove_tree(part);
  } catch (const std::exception& error) {
    log_warning(std::string("the deployment items were not removed: ") + error.what());
  }
}

void Deployment::add(const fs::path& source, const fs::path& folder, bool is_copy) {
  if (is_copy) {
    add_tree(source, folder, true, {});
    return;
  }
  const platform::Handle turn = wait_for_turn();
  if (record_.empty()) {
    record_ = records_folder() / (random_hex(8) + record_extension);
    record_in_use_ = platform::try_lock(lock_of(record_)).value();
  }
  add_tree(source, fs::weakly_canonical(folder), false, used_by_others(record_, added_));
  Strings paths;
  for (const fs::path& path : added_) paths.push_back(path.string());
  write_file(record_, join(paths, std::string(1, '\0')));
}

void Deployment::add_tree(const fs::path& source, const fs::path& folder, bool is_copy,
                          const std::set<fs::path>& of_others) {
  if (!fs::is_directory(source)) {
    add_file(source, folder / source.filename(), is_copy, of_others);
    return;
  }
  // Listed first, since the copies may lie inside the source.
  std::vector<fs::path> files;
  std::vector<fs::path> folders{"."};
  for (fs::recursive_directory_iterator entry(source, fs::directory_options::follow_directory_symlink), end;
       entry != end; ++entry) {
    const fs::path& path = entry->path();
    if (entry->is_regular_file() && !of_others.contains(path)) files.push_back(path);
    if (entry->is_directory() && !of_others.contains(path)) folders.push_back(path.lexically_relative(source));
    if (entry->is_symlink() && is_within(fs::canonical(path.parent_path()), fs::weakly_canonical(path))) {
      entry.disable_recursion_pending();
    }
  }
  for (const fs::path& inner : folders) add_folder(inner == "." ? folder : folder / inner, of_others);
  for (const fs::path& file : files) add_file(file, folder / file.lexically_relative(source), is_copy, of_others);
}

void Deployment::add_folder(const fs::path& folder, const std::set<fs::path>& of_others) {
  if (fs::exists(folder) && !of_others.contains(folder)) return;
  add_folder(folder.parent_path(), of_others);
  fs::create_directory(folder);
  added_.insert(folder);
}

void Deployment::add_file(const fs::path& source, const fs::path& target, bool is_copy,
                          const std::set<fs::path>& of_others) {
  add_folder(target.parent_path(), of_others);
  if (fs::exists(target)) {
    if (hash_file(source) == hash_file(target)) {
      if (of_others.contains(target)) added_.insert(target);
      return;
    }
    if (of_others.contains(target)) {
      throw DeploymentConflict("another run has deployed a different " + target.string(), "wait for that run to end");
    }
    if (!is_copy && !added_.contains(target)) {
      throw Error("a deployment item would replace " + target.string(), "remove that file, or choose another folder");
    }
    fs::remove(target);
  }
  if (const auto room = platform::room_for(target.parent_path()); room && room->free < fs::file_size(source))
    throw DeploymentConflict("the disk has no room for " + target.string(), "make room, or deploy less");
  added_.insert(target);  // First, since a copy that fails may leave a part.
  fs::copy_file(source, target);
}

}  // namespace muster
