#include "files/windows_layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <ranges>

#include "base/error.h"
#include "files/manifest.h"

namespace muster {
namespace {

using EntriesByPath = std::map<std::string, ManifestEntry>;

constexpr std::size_t most_entries_copied = 1'000'000;
constexpr const char* renaming_hint = "rename it, leave it out of the run, or require os=linux";

bool is_device(const std::string& name) {
  const std::string stem = upper(trim(std::string_view(name).substr(0, name.find('.'))));
  const bool is_port = stem.size() == 4 && (stem.starts_with("COM") || stem.starts_with("LPT"));
  return is_port ? stem[3] >= '1' && stem[3] <= '9' : stem == "CON" || stem == "PRN" || stem == "AUX" || stem == "NUL";
}

void check_names(const std::string& path) {
  for (const std::string& name : split(path, '/')) {
    const bool is_allowed = name.find_first_of(R"(<>:"\|?*)") == std::string::npos && printable_line(name) == name &&
                            !name.ends_with('.') && !name.ends_with(' ') && !is_device(name);
    if (!is_allowed) throw Error(fmt::format("Windows forbids the name \"{}\" in /{}", name, path), renaming_hint);
  }
}

auto entries_below(const EntriesByPath& entries, const std::string& folder) {
  constexpr char after_slash = '/' + 1;
  return std::ranges::subrange(entries.lower_bound(folder + '/'), entries.lower_bound(folder + after_slash));
}

/// Whether a link is at, above or below `path`.
bool meets_link(const EntriesByPath& links, std::string path) {
  if (!entries_below(links, path).empty()) return true;
  for (; !links.contains(path); path.resize(path.rfind('/'))) {
    if (!contains(path, "/")) return false;
  }
  return true;
}

void copy_entries(EntriesByPath& entries, const std::string& from, const std::string& to) {
  std::vector<ManifestEntry> copies;
  if (entries.contains(from)) copies.push_back(entries.at(from));
  std::ranges::copy(entries_below(entries, from) | std::views::values, std::back_inserter(copies));
  for (ManifestEntry& copy : copies) {
    copy.path.replace(0, from.size(), to);
    entries.emplace(copy.path, copy);
  }
}

EntriesByPath without_links(const Manifest& manifest) {
  EntriesByPath entries;
  EntriesByPath links;
  for (const ManifestEntry& entry : manifest.entries) {
    if (entry.kind != EntryKind::link) entries.emplace(entry.path, entry);
    if (entry.kind != EntryKind::link || entry.content.starts_with('/')) continue;
    ManifestEntry link = entry;
    const fs::path target = fs::path(entry.path).parent_path() / valid_utf8(entry.content) / "";
    link.content = target.lexically_normal().parent_path().generic_string();
    if (!link.path.starts_with(link.content + '/')) links.emplace(entry.path, std::move(link));
  }
  for (std::size_t left = 0; std::exchange(left, links.size()) != links.size();) {
    for (auto link = links.begin(); link != links.end();) {
      if (meets_link(links, link->second.content)) {
        ++link;
        continue;
      }
      copy_entries(entries, link->second.content, link->first);
      if (entries.size() > manifest.entries.size() + most_entries_copied) {
        throw Error("the shipped links stand for over a million files, which Windows would have to copy");
      }
      link = links.erase(link);
    }
  }
  return entries;
}

}  // namespace

Manifest fit_for_windows(const Manifest& manifest) {
  for (const ManifestEntry& entry : manifest.entries) check_names(entry.path);
  validate(manifest);
  EntriesByPath folded;
  for (auto& [path, entry] : without_links(manifest)) {
    // As the disk will report them, so that the next run finds the file unchanged.
    entry.mode = (entry.mode & 0200U) != 0 ? 0755U : 0555U;
    entry.modified_ns -= entry.modified_ns % 100;
    const ManifestEntry& first = folded.try_emplace(lower(path), entry).first->second;
    if (first.kind != entry.kind || first.content != entry.content) {
      throw Error(fmt::format("/{} and /{} differ only in case, so Windows cannot hold both", first.path, path),
                  renaming_hint);
    }
  }
  Manifest fitted;
  fitted.entries.reserve(folded.size());
  for (const auto& [name, entry] : folded) {
    if (entry.kind == EntryKind::file && !entries_below(folded, name).empty()) {
      throw Error(fmt::format("/{} and a folder differ only in case, so Windows cannot hold both", entry.path),
                  renaming_hint);
    }
    fitted.entries.push_back(entry);
  }
  return fitted;
}

}  // namespace muster
