#include "client/desk/saves.h"

#include <algorithm>

#include "reuse/observing/written_files.h"

namespace muster::client {
namespace {

constexpr Seconds shortest_look_pause_s = 0.05;
constexpr double pause_for_each_second_of_looking = 20;

/// What Python and editors leave about, where git has not been told to ignore it.
bool is_litter(const fs::path& path) {
  const std::string name = path.filename().string();
  return name == "__pycache__" || name.starts_with(".#") || name.ends_with('~') || name.ends_with(".swp") ||
         name.ends_with(".swx");
}

}  // namespace

Saves::Saves(const fs::path& top, const Strings& outputs) : top_(fs::canonical(top)) {
  for (const std::string& output : outputs) {
    if (!output.empty()) outputs_.push_back(fs::weakly_canonical(fs::absolute(output)));
  }
  reuse::take_files_written_by_tests();
  known_ = list();
}

StampsByPath Saves::list() const {
  StampsByPath found = project_files(top_, is_litter);
  std::erase_if(found, [&](const auto& entry) {
    return is_litter(entry.first) ||
           std::ranges::any_of(outputs_, [&](const fs::path& output) { return is_within(entry.first, output); });
  });
  found.emplace(top_.string(), platform::stamp_of(top_.string()).value_or(platform::FileStamp()));
  return found;
}

void Saves::forget_tests_files() {
  reuse::take_files_written_by_tests();
  written_by_tests_.clear();
}

std::optional<std::string> Saves::look() {
  const Seconds began = steady_now();
  const bool is_same =
      std::ranges::all_of(known_, [](const auto& entry) { return platform::stamp_of(entry.first) == entry.second; });
  pause_s_ = std::max(shortest_look_pause_s, pause_for_each_second_of_looking * (steady_now() - began));
  if (is_same) return std::nullopt;

  const StampsByPath before = std::exchange(known_, list());
  written_by_tests_.merge(reuse::take_files_written_by_tests());
  const auto is_saved = [&](const auto& entry, const StampsByPath& others) {
    const auto other = others.find(entry.first);
    if (entry.second.kind == platform::FileKind::folder || (other != others.end() && other->second == entry.second))
      return false;
    for (fs::path path = entry.first; path != top_ && path.has_relative_path(); path = path.parent_path()) {
      if (written_by_tests_.contains(path.string())) return false;
    }
    return true;
  };
  for (const auto& entry : known_) {
    if (is_saved(entry, before)) return entry.first;
  }
  for (const auto& entry : before) {
    if (is_saved(entry, known_)) return entry.first;
  }
  return std::nullopt;
}

}  // namespace muster::client
