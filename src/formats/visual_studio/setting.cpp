#include "formats/visual_studio/setting.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.h"
#include "formats/plan_file.h"

namespace muster::visual_studio {
namespace {

fs::path as_spelled_on_disk(const fs::path& path) {
  std::error_code unreadable;
  if (!path.has_relative_path() || fs::exists(path, unreadable)) return path;
  const fs::path folder = as_spelled_on_disk(path.parent_path());
  fs::path exact = folder / path.filename();
  if (fs::exists(exact, unreadable)) return exact;
  std::vector<fs::path> matches;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (equal_ignoring_case(entry.path().filename().string(), path.filename().string())) matches.push_back(entry);
  }
  if (matches.size() > 1) {
    throw InputError(
        fmt::format("{} could be {} or {}", path.filename().string(), matches[0].string(), matches[1].string()),
        "spell it exactly");
  }
  return matches.empty() ? exact : matches.front();
}

bool is_foreign(const std::string& path) {
  return (path.starts_with("\\\\") || path.find(':') == 1) && !fs::path(path).is_absolute();
}

}  // namespace

std::string Setting::text(const char* attribute) const {
  return std::string(trim(attribute != nullptr ? element_.attribute(attribute) : element_.text()));
}

std::string Setting::required(const char* attribute) const {
  std::string value = text(attribute);
  if (value.empty()) fail(fmt::format("<{}> needs {}", name(), attribute != nullptr ? attribute : "a value"));
  return value;
}

void Setting::refuse_value(const char* attribute, const std::string& expected) const {
  fail(fmt::format("{} is \"{}\"", attribute != nullptr ? attribute : name(), text(attribute)), "write " + expected);
}

std::optional<bool> Setting::flag(const char* attribute) const {
  const std::string value = lower(text(attribute));
  if (value.empty()) return std::nullopt;
  if (value != "true" && value != "1" && value != "false" && value != "0") refuse_value(attribute, "true or false");
  return value == "true" || value == "1";
}

std::optional<std::uint32_t> Setting::count(const char* attribute) const {
  if (text(attribute).empty()) return std::nullopt;
  const double number = parse_number(text(attribute)).value_or(-1);
  if (number < 0 || number > std::numeric_limits<std::int32_t>::max() || number != std::floor(number)) {
    refuse_value(attribute, "a whole number from 0 to 2147483647");
  }
  return static_cast<std::uint32_t>(number);
}

std::optional<Seconds> Setting::milliseconds(const char* attribute) const {
  const std::optional<std::uint32_t> number = count(attribute);
  return number ? std::optional(*number / 1000.0) : std::nullopt;
}

std::string Setting::path(const char* attribute) const { return locate(required(attribute)); }

bool Setting::is_foreign_path(const char* attribute) const { return is_foreign(text(attribute)); }

std::string Setting::locate(const std::string& written) const {
  if (is_foreign(written)) {
    fail(written + " is a path on a Windows machine", "write it relative to this file");
  }
  std::string found;
  at([&] { found = as_spelled_on_disk(resolve_path(folder_of(file_->path_), written)).string(); });
  return found;
}

std::vector<Setting> Setting::all(std::string_view path) const {
  const std::size_t slash = path.find('/');
  std::vector<Setting> found;
  for (const XmlElement& element : element_.children(path.substr(0, slash))) {
    const Setting child(element, *file_);
    const std::vector<Setting> more =
        slash == std::string_view::npos ? std::vector{child} : child.all(path.substr(slash + 1));
    found.insert(found.end(), more.begin(), more.end());
  }
  return found;
}

Strings Setting::parts_outside(const Strings& understood) const {
  Strings lines;
  for (const std::string& attribute : element_.attribute_names()) {
    if (std::ranges::count(understood, attribute) == 0)
      lines.push_back(fmt::format("{}: {} of <{}> has no equivalent", place(), attribute, name()));
  }
  for (const Setting& child : all()) {
    if (std::ranges::count(understood, child.name()) == 0)
      lines.push_back(fmt::format("{}: <{}> has no equivalent", child.place(), child.name()));
  }
  return lines;
}

void Setting::note_all_but(const Strings& understood) const {
  std::ranges::move(parts_outside(understood), std::back_inserter(file_->notes_));
}

void Setting::note_no_equivalent(const std::string& what, const std::string& remark) const {
  note(what + " has no equivalent" + (remark.empty() ? "" : "; " + remark));
}

void Setting::note(const std::string& message) const { file_->notes_.push_back(place() + ": " + message); }

void Setting::at(const std::function<void()>& interpret) const {
  try {
    interpret();
  } catch (const InputError& error) {
    fail(error.what(), error.hint());
  }
}

std::string Setting::place() const { return fmt::format("{}:{}", file_->path_.string(), element_.line()); }

void Setting::fail(const std::string& message, const std::string& hint) const {
  throw InputError(place() + ": " + message, hint);
}

SettingsFile::SettingsFile(const fs::path& path, const Strings& roots, Strings& notes)
    : path_(path), document_(path), notes_(notes) {
  if (std::ranges::count(roots, root().name()) == 0) {
    root().fail(fmt::format("the root is <{}>", root().name()),
                fmt::format("the root must be <{}>", join(roots, "> or <")));
  }
}

}  // namespace muster::visual_studio
