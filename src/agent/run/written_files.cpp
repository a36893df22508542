#include "agent/run/written_files.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "files/eviction.h"
#include "files/glob.h"
#include "platform/files.h"

namespace muster {
namespace {

/// docs/remote.md lists these.
bool is_for_people(std::string_view name) {
  constexpr std::array patterns{"__snapshots__", "__image_snapshots__", "*-snapshots",  "*.snap",
                                "*.received.*",  "*.verified.*",        "test-results", "playwright-report",
                                "screenshots",   "__screenshots__"};
  return std::ranges::any_of(patterns, [&](const char* pattern) { return name_matches(pattern, name); });
}

void add_written(const fs::path& folder, bool takes_all, Seconds unix_time, std::vector<fs::path>& found) {
  platform::list_folder(folder.string(), [&](std::string_view name, const platform::FileStamp& stamp) {
    if (stamp.kind == platform::FileKind::file) {
      // A shipped file has the client's time of modification, which tells it from one written in the same tick.
      const bool is_new =
          last_change(stamp) > unix_time || (last_change(stamp) == unix_time && stamp.modified_ns == stamp.changed_ns);
      if (is_new && (takes_all || is_for_people(name))) found.push_back(folder / name);
    } else if (stamp.kind == platform::FileKind::folder && name != "node_modules" && name != "site-packages" &&
               (stamp.mode & 0500U) == 0500U) {
      add_written(folder / name, takes_all || is_for_people(name), unix_time, found);
    }
  });
}

/// Frameworks replace the punctuation in a test's name, each in its own way.
std::string letters_and_digits(std::string_view text) {
  std::string kept = lower(text);
  std::erase_if(kept, [](char c) { return std::isalnum(static_cast<unsigned char>(c)) == 0; });
  return kept;
}

/// "test_pay[edge]" of "test_shop.py::test_pay[edge]", and "Pays" of "Shop.Tests.Pays(3)".
std::string_view last_part_of(std::string_view name) {
  name = name.substr(0, name.find('('));
  return name.substr(name.substr(0, name.find('[')).find_last_of(":.") + 1);
}

}  // namespace

std::vector<fs::path> files_written_for_people(const fs::path& folder, Seconds unix_time) {
  std::vector<fs::path> found;
  add_written(folder, false, unix_time, found);
  for (fs::path& file : found) file = file.lexically_relative(folder);
  return found;
}

std::vector<fs::path> FailureFiles::of_test(const fs::path& folder, const std::string& test, Seconds started_at,
                                            bool ran_alone) {
  constexpr Seconds lag_of_file_times_s = 0.005;
  const std::scoped_lock lock(mutex_);
  const Seconds now = steady_now();
  if (spent_s_ > 1 + ((now - began_at_) / 10) || !fs::exists(folder)) return {};
  std::vector<fs::path> files = files_written_for_people(folder, started_at - lag_of_file_times_s);
  spent_s_ += steady_now() - now;
  const std::string name = letters_and_digits(last_part_of(test));
  std::erase_if(files, [&](const fs::path& file) {
    return !ran_alone && (name.empty() || !contains(letters_and_digits(file.string()), name));
  });
  return files;
}

}  // namespace muster
