#include "runners/sanitizer_watch.h"

#include <algorithm>
#include <cctype>
#include <chrono>

namespace muster {
namespace {

constexpr std::size_t recent_bytes = 8192;

std::size_t start_of_line(std::string_view text, std::size_t at) { return text.rfind('\n', at) + 1; }

/// The line of "==12==ERROR: LeakSanitizer: detected memory leaks" or "WARNING: ThreadSanitizer: data race".
std::size_t find_headline(std::string_view text) {
  constexpr std::string_view mark = "Sanitizer: ";
  for (std::size_t at = text.find(mark); at != std::string_view::npos; at = text.find(mark, at + 1)) {
    const std::string_view before = text.substr(0, text.rfind(' ', at));
    const std::string_view tool = text.substr(before.size(), at - before.size());
    const bool warning_fails = tool == " Thread" || tool == " Memory";
    if (before.ends_with("ERROR:") || (warning_fails && before.ends_with("WARNING:"))) return start_of_line(text, at);
  }
  return std::string_view::npos;
}

/// UBSan lets a program go on by default, so "a.cpp:3:9: runtime error: " counts only if nothing follows its details.
std::size_t find_fatal_undefined_behaviour(std::string_view text) {
  const std::size_t at = text.rfind(": runtime error: ");
  if (at == std::string_view::npos || at == 0 || std::isdigit(static_cast<unsigned char>(text[at - 1])) == 0) {
    return std::string_view::npos;
  }
  const Strings lines = split(text.substr(at), '\n');
  const bool is_last = std::all_of(lines.begin() + 1, lines.end(), [](const std::string& line) {
    return trim(line).empty() || line.starts_with(' ') || line.starts_with("SUMMARY: ") || contains(line, ": note: ");
  });
  return is_last ? start_of_line(text, at) : std::string_view::npos;
}

}  // namespace

SanitizerWatch::SanitizerWatch(const platform::Command& command)
    // The clock that stamps files lags a little.
    : began_(fs::file_time_type::clock::now() - std::chrono::seconds(1)) {
  constexpr std::string_view option = "log_path=";
  for (const char* name : {"ASAN_OPTIONS", "LSAN_OPTIONS", "MSAN_OPTIONS", "TSAN_OPTIONS", "UBSAN_OPTIONS"}) {
    const auto options = command.environment.find(name);
    const std::size_t at = options == command.environment.end() ? std::string::npos : options->second.rfind(option);
    if (at == std::string::npos) continue;
    const std::string rest = options->second.substr(at + option.size());
    const bool quoted = rest.starts_with('"') || rest.starts_with('\'');
    const std::string path =
        quoted ? rest.substr(1, rest.find(rest.front(), 1) - 1) : rest.substr(0, rest.find_first_of(" ,:\t\n"));
    if (!path.empty()) log_prefixes_.push_back(fs::absolute(command.directory / path));
  }
}

void SanitizerWatch::add(std::string_view output) {
  if (found_) {
    report_.append(output);
    return;
  }
  constexpr std::size_t longest_headline_start = 80;
  const std::size_t searched = recent_.size() - std::min(recent_.size(), longest_headline_start);
  recent_ += output;
  const std::string_view unsearched = std::string_view(recent_).substr(searched);
  if (const std::size_t start = find_headline(unsearched); start != std::string_view::npos) {
    found_ = true;
    report_.append(unsearched.substr(start));
  } else if (recent_.size() > 2 * recent_bytes) {
    recent_.erase(0, recent_.size() - recent_bytes);
  }
}

/// A log is named "PREFIX.PID", with perhaps the program's name in between and a suffix behind.
void SanitizerWatch::add_logs(const std::string& name_part) {
  for (const fs::path& prefix : log_prefixes_) {
    std::error_code unreadable;
    for (const fs::directory_entry& entry : fs::directory_iterator(prefix.parent_path(), unreadable)) {
      const std::string name = entry.path().filename().string() + ".";
      if (name.starts_with(prefix.filename().string()) && contains(name, name_part) &&
          entry.last_write_time(unreadable) >= began_) {
        add(read_file(entry.path()));
      }
    }
    if (found_) return;
  }
}

bool SanitizerWatch::report(Job& job, int process_id) {
  if (!found_) add_logs("." + std::to_string(process_id) + ".");
  // Behind a script, the program has another id.
  if (!found_) add_logs("");
  if (!found_) {
    const std::size_t start = find_fatal_undefined_behaviour(recent_);
    if (start == std::string_view::npos) return false;
    report_.append(std::string_view(recent_).substr(start));
  }
  job.fail("a sanitizer reported an error", report_.take());
  return true;
}

}  // namespace muster
