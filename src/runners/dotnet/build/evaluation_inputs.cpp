#include "runners/dotnet/build/evaluation_inputs.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "base/crypto.h"
#include "base/error.h"
#include "platform/files.h"

namespace muster::dotnet {
namespace {

using platform::Act;
using platform::FileKind;

// Some file systems keep times no finer than this.
constexpr Seconds coarsest_file_time_s = 2;

/// A folder's times are left out, because they change with each file that comes or goes.
std::string state_of_stamp(const std::optional<platform::FileStamp>& stamp) {
  if (!stamp) return "absent";
  if (stamp->kind == FileKind::folder) return fmt::format("folder {:o} {:x}", stamp->mode, stamp->inode);
  return fmt::format("{:x} {:x} {:x} {:x}", stamp->size, stamp->modified_ns, stamp->changed_ns, stamp->inode);
}

std::string state_of_path(const std::string& path) {
  const std::optional<platform::FileStamp> stamp = platform::stamp_of(path);
  if (!stamp || stamp->kind != FileKind::link) return state_of_stamp(stamp);
  std::error_code dangling;
  const std::string target = fs::canonical(path, dangling).string();
  return fmt::format("{} to {} {}", state_of_stamp(stamp), target, state_of_stamp(platform::stamp_of(target)));
}

bool is_newly_written(const std::string& path) {
  std::optional<platform::FileStamp> stamp = platform::stamp_of(path);
  std::error_code dangling;
  if (stamp && stamp->kind == FileKind::link) stamp = platform::stamp_of(fs::canonical(path, dangling).string());
  return stamp && stamp->kind == FileKind::file &&
         unix_now() - (static_cast<double>(stamp->changed_ns) / 1e9) < coarsest_file_time_s;
}

std::string digest_of_names(const std::string& folder) {
  Strings names;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    std::error_code dangling;
    names.push_back(entry.path().filename().string() + (entry.is_directory(dangling) ? "/" : ""));
  }
  std::ranges::sort(names);
  return sha256(join(names, std::string(1, '\0')));
}

/// In lower case, and without spaces or the zeros of UTF-16.
std::string squeezed(std::string_view text) {
  std::string letters = lower(text);
  std::erase_if(letters, [](char letter) { return letter >= '\0' && letter <= ' '; });
  return letters;
}

/// Whether it is XML that names one of the property functions whose answers no file decides.
bool calls_changing_function(const std::string& file) {
  constexpr std::size_t opening_bytes = 256;
  const std::string opening = squeezed(read_file_part(file, 0, opening_bytes));
  const std::size_t first = opening.find_first_not_of("\xEF\xBB\xBF\xFE\xFF");  // Those of byte-order marks.
  if (first != std::string::npos && opening[first] != '<') return false;
  std::string text = squeezed(read_file(file));
  // Many copyright notices ask for the year, so the cache's key has that.
  for (const char* clock : {"datetime]::now", "datetime]::utcnow", "datetime]::today"}) {
    for (const char* year : {".year)", ".tostring('yyyy'))", ".tostring(\"yyyy\"))", ".tostring(yyyy))"})
      text = replace_all(std::move(text), std::string(clock) + year, "");
  }
  constexpr std::array marks{"datetime]::",   "datetimeoffset]::", "guid]::newguid", "guid]::createversion7",
                             "tempfilename(", "randomfilename(",   "tickcount",      "workingset",
                             "accesstime",    "accessedtime",      "writetime",      "creationtime"};
  return std::ranges::any_of(marks, [&](const char* mark) { return contains(text, mark); });
}

/// A device or a pipe may give anything, and so may the task or resolver in a library from outside the SDK.
bool may_vary_by_itself(const std::string& file) {
  if (fs::is_other(file)) return file != "/dev/null";
  return fs::is_regular_file(file) && (lower(file).ends_with(".dll") || calls_changing_function(file));
}

}  // namespace

bool is_as_it_was(const EvaluationInput& input) {
  try {
    return state_of_path(input.path) == input.state &&
           (input.content.empty() || sha256(read_file(input.path)) == input.content) &&
           (input.names.empty() || digest_of_names(input.path) == input.names);
  } catch (const std::exception&) {
    return false;
  }
}

void EvaluationWatcher::see(const platform::Access& access) noexcept {
  try {
    switch (access.act) {
      case Act::own_socket:
      case Act::remark:
      case Act::interrupted:  // .NET repeats such a call, and it is seen then.
        return;
      case Act::connect:
        // The C library tries the socket of a name service that is seldom there.
        if (access.subject.starts_with('/') && !fs::exists(access.subject)) return see_path(access);
        [[fallthrough]];
      case Act::escape:
      case Act::hindered:
        has_unseen_inputs_ = true;
        return;
      default:
        return see_path(access);
    }
  } catch (const std::exception&) {
    has_unseen_inputs_ = true;
  }
}

void EvaluationWatcher::see_path(const platform::Access& access) {
  if (access.act == Act::execute) ++programs_;
  const std::string path = access.subject.substr(0, std::max<std::size_t>(access.subject.find_last_not_of('/') + 1, 1));
  const auto holds_path = [&](const std::string& folder) { return (path + '/').starts_with(folder + '/'); };
  // The runtime asks the kernel about memory and processors.
  if (holds_path("/proc") || holds_path("/sys") || path == "/dev/urandom" || holds_path(scratch_.string())) return;

  const auto [entry, is_first] = inputs_.try_emplace(path);
  EvaluationInput& input = entry->second;
  if (is_first) {
    input = {.path = path, .state = state_of_path(path)};
    if (is_newly_written(path)) input.content = sha256(read_file(path));
  }
  // What was not there at first is MSBuild's own work.
  if (input.state == state_of_stamp(std::nullopt)) return;
  if (access.act == Act::list && input.names.empty()) input.names = digest_of_names(path);
  constexpr std::array parts_of_dotnet{"sdk", "sdk-manifests", "shared", "packs"};
  const auto is_in_part = [&](const char* part) { return holds_path((dotnet_root_ / part).string()); };
  if (access.act == Act::read && std::ranges::none_of(parts_of_dotnet, is_in_part)) read_outside_dotnet_.insert(path);
}

std::optional<std::vector<EvaluationInput>> EvaluationWatcher::inputs() const {
  try {
    if (has_unseen_inputs_ || programs_ != 1 || std::ranges::any_of(read_outside_dotnet_, may_vary_by_itself))
      return std::nullopt;
  } catch (const std::exception&) {
    return std::nullopt;
  }
  std::vector<EvaluationInput> inputs;
  for (const auto& [path, input] : inputs_) {
    // Somebody saved it meanwhile, or the project writes it and must go on doing so.
    if (!is_as_it_was(input)) return std::nullopt;
    inputs.push_back(input);
  }
  return inputs;
}

}  // namespace muster::dotnet
