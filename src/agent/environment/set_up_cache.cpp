#include "agent/environment/set_up_cache.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "base/crypto.h"
#include "base/error.h"
#include "files/eviction.h"
#include "files/glob.h"
#include "files/manifest.h"
#include "platform/files.h"

namespace muster {
namespace {

bool is_script(const fs::path& file) {
  constexpr std::array extensions{".sh", ".py", ".js", ".mjs", ".ps1", ".cmd", ".bat"};
  std::error_code no_file;
  return fs::is_regular_file(file, no_file) &&
         (std::ranges::count(extensions, file.extension()) > 0 || read_file_part(file, 0, 2) == "#!");
}

std::set<fs::path> input_files(const ScriptOrder& order, const PathMap& paths) {
  std::set<fs::path> files;
  for (const std::string& pattern : order.scripts.inputs) {
    const std::vector<fs::path> matches = glob(paths.locate(pattern).string());
    if (matches.empty()) throw Error("no file matches " + pattern, "correct or remove it in `setup_inputs`");
    for (const fs::path& match : matches) {
      if (fs::is_regular_file(match)) files.insert(match);
      for (const CacheItem& inner : files_in(match)) {
        if (fs::is_regular_file(inner.path)) files.insert(inner.path);
      }
    }
  }
  // A script that the command names is an input too.
  std::string line = join(order.scripts.setup, " ");
  std::ranges::replace_if(
      line, [](char letter) { return std::string_view("\t\r\n;&|()<>=`'\"").find(letter) != std::string_view::npos; },
      ' ');
  Strings words = split(line, ' ');
  words.insert(words.end(), order.scripts.setup.begin(), order.scripts.setup.end());
  for (const std::string& word : words) {
    if (const fs::path file = fs::path(order.directory) / word; is_script(file)) files.insert(file.lexically_normal());
  }
  return files;
}

/// Keeps the times of files, by which tools tell whether their own caches are good.
void copy_tree(const fs::path& from, const fs::path& to) {
  const platform::FileStamp stamp = platform::stamp_of(from.string()).value_or(platform::FileStamp());
  if (stamp.kind == platform::FileKind::link) fs::copy_symlink(from, to);
  if (stamp.kind == platform::FileKind::file) {
    fs::copy_file(from, to);
    platform::set_modified_time(to, stamp.modified_ns);
  }
  if (stamp.kind != platform::FileKind::folder) return;
  fs::create_directories(to);
  for (const fs::directory_entry& inner : fs::directory_iterator(from)) copy_tree(inner, to / inner.path().filename());
  fs::permissions(to, fs::status(from).permissions());
}

}  // namespace

SetUpCache::SetUpCache(const ScriptOrder& order, const PathMap& paths, const fs::path& cache)
    : in_place_(paths.in_place()) {
  for (const std::string& output : order.scripts.outputs) outputs_.push_back(paths.locate(output));
  // What a set-up makes often holds the path at which it was made.
  Strings parts{order.directory, join(order.scripts.setup, "\n"), join(order.scripts.outputs, "\n")};
  for (const auto& [name, value] : order.variables) parts.push_back(fmt::format("{}={}", name, value));
  for (const fs::path& file : input_files(order, paths)) {
    if (!is_within_any(file, outputs_)) parts.push_back(file.string() + hash_file(file));
  }
  content_ = sha256(join(parts, std::string(1, '\0')));
  // In place, or with no outputs, the machine has what the latest set-up made and no other.
  entry_ = cache / ("set-up-" +
                    (in_place_ || outputs_.empty() ? sha256(paths.restore(order.directory)) : content_).substr(0, 32));
}

std::optional<StringMap> SetUpCache::restore() const {
  const fs::path record = entry_ / content_;
  const auto is_there = [](const fs::path& output) { return fs::exists(output); };
  if (!fs::exists(record) || (in_place_ && !std::ranges::all_of(outputs_, is_there))) {
    platform::remove_tree(entry_);
    return std::nullopt;
  }
  for (std::size_t index = 0; !in_place_ && index < outputs_.size(); ++index) {
    platform::remove_tree(outputs_[index]);
    fs::create_directories(outputs_[index].parent_path());
    copy_tree(entry_ / std::to_string(index), outputs_[index]);
  }
  mark_used(record);
  StringMap values;
  for (const std::string& line : split(read_file(record), '\n')) {
    if (const std::size_t equals = line.find('='); equals != std::string::npos)
      values[line.substr(0, equals)] = line.substr(equals + 1);
  }
  return values;
}

void SetUpCache::check_outputs() const {
  for (const fs::path& output : outputs_) {
    if (!fs::exists(output))
      throw Error("it did not make " + output.string(), "correct or remove that in `setup_outputs`");
  }
}

bool SetUpCache::holds_a_secret(const SecretMask& secrets) const {
  const auto holds_one = [&](const fs::path& file) { return fs::is_regular_file(file) && secrets.is_in(file); };
  return !secrets.empty() && std::ranges::any_of(outputs_, [&](const fs::path& output) {
    return holds_one(output) || std::ranges::any_of(files_in(output), holds_one, &CacheItem::path);
  });
}

void SetUpCache::save(const StringMap& values) const {
  platform::create_private_folder(entry_);
  for (std::size_t index = 0; !in_place_ && index < outputs_.size(); ++index)
    copy_tree(outputs_[index], entry_ / std::to_string(index));
  std::string text;
  for (const auto& [name, value] : values) text += fmt::format("{}={}\n", name, value);
  // Last, so that it stands for a whole entry.
  platform::write_private_file(entry_ / content_, text);
}

}  // namespace muster
