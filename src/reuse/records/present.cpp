#include "reuse/records/present.h"

#include <fmt/format.h>

#include <algorithm>

#include "files/glob.h"
#include "reuse/observing/observation.h"

namespace muster::reuse {

using platform::FileKind;

Present::File& Present::look_at(const std::string& path) {
  const auto [entry, is_new] = files_.try_emplace(path);
  File& file = entry->second;
  if (!is_new) return file;
  file.stamp = platform::stamp_of(places_.outside(path));
  // The rest of a checkout's modes comes from its user's umask.
  if (file.stamp) file.mode = std::to_string(file.stamp->mode & (places_.is_in_project(path) ? 0700U : 0777U));
  return file;
}

const std::string& Present::hash_of(const std::string& path) {
  File& file = look_at(path);
  if (!file.hash)
    file.hash = file.stamp && file.stamp->kind == FileKind::file ? hashes_.of(places_.outside(path), *file.stamp) : "";
  return *file.hash;
}

std::string Present::digest_of(const std::string& path) {
  const auto [entry, is_new] = digests_.try_emplace(path);
  const File& file = look_at(path);
  if (!is_new || !file.stamp) return entry->second;
  std::error_code gone;
  const std::string content = file.stamp->kind == FileKind::link
                                  ? places_.without_project(fs::read_symlink(places_.outside(path), gone).string())
                                  : hash_of(path);
  return entry->second =
             keyed_hash(hashing_key_, fmt::format("{} {} {}", digest_of_kind(file.stamp), file.mode, content));
}

std::string Present::digest_of_kind(const std::optional<platform::FileStamp>& stamp) {
  return stamp ? std::to_string(static_cast<int>(stamp->kind)) : "";
}

std::string Present::digest_of_names(const Strings& names, const StringMap& patterns) const {
  std::string matched;
  for (const std::string& name : names) {
    const std::string bare = name.substr(0, name.size() - 1);
    const std::string as_folder = name.ends_with('@') ? bare + '/' : name;
    const auto matches = [&](const auto& pattern) {
      return name_matches(pattern.first, pattern.first.ends_with('/') ? as_folder : bare);
    };
    if (patterns.contains("*") || std::ranges::any_of(patterns, matches)) matched.append(name).push_back('\0');
  }
  return keyed_hash(hashing_key_, matched);
}

bool Present::is_absent_above(const std::string& name) {
  for (std::string folder = places_.project(); folder != "/";) {
    folder = parent_of(folder);
    if (stamp_of((fs::path(folder) / name).string())) return false;
  }
  return true;
}

void Present::prepare_outlines(InputKind kind, const Strings& paths, Job& job) {
  StringMap files;
  for (const std::string& path : paths) {
    if (!hash_of(path).empty()) files.emplace(hash_of(path), places_.outside(path));
  }
  outlines_.prepare(kind, files, job);
}

const Outline* Present::outline_of(InputKind kind, const std::string& path, Job& job) {
  prepare_outlines(kind, {path}, job);
  return outlines_.find(hash_of(path));
}

std::string Present::digest_of_part(const std::string& path, const Outline& outline, const std::string& part) {
  const auto found = outline.parts.find(part);
  return found == outline.parts.end() ? "" : keyed_hash(hashing_key_, look_at(path).mode + found->second);
}

std::string Present::change_in_code(const Input& input, const std::string& path, Job& job) {
  const Outline* outline = outline_of(input.kind, path, job);
  for (const auto& [part, digest] : input.parts) {
    if (outline != nullptr && digest_of_part(path, *outline, part) == digest) continue;
    if (outline == nullptr || part == whole_part) return shown(input.name) + " has changed";
    if (part == frame_part) return shown(input.name) + " has changed outside its functions";
    return fmt::format("{} in {} has changed", part == docstrings_part ? "a docstring" : part, shown(input.name));
  }
  return {};
}

std::string Present::change_in(const Input& input, Job& job) {
  if (input.kind == InputKind::absent_above)
    return is_absent_above(input.name) ? "" : fmt::format("a folder above the project now has {}", input.name);
  const std::string path = places_.path_named(input.name);
  if (input.kind == InputKind::names) {
    if (!names_.contains(path)) names_[path] = names_in(path, places_);
    const bool is_same = digest_of_names(names_[path], input.parts) == input.digest;
    return is_same ? "" : fmt::format("the names in {}/ have changed", shown(input.name));
  }
  const std::string digest = input.kind == InputKind::kind_of_path ? digest_of_kind(stamp_of(path)) : digest_of(path);
  if (digest == input.digest) return {};
  if (digest.empty() || input.digest.empty()) return shown(input.name) + (digest.empty() ? " has gone" : " is new");
  return input.parts.empty() ? shown(input.name) + " has changed" : change_in_code(input, path, job);
}

}  // namespace muster::reuse
