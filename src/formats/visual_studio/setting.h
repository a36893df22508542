#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "formats/xml.h"

namespace muster::visual_studio {

class SettingsFile;

/// An element of a Visual Studio file. Its errors and notes name the file and the line.
class Setting {
 public:
  Setting(XmlElement element, const SettingsFile& file) : element_(element), file_(&file) {}

  std::string name() const { return std::string(element_.name()); }

  /// These take an attribute's name, or without one read the element's own text. An empty value counts as absent.
  std::string text(const char* attribute = nullptr) const;
  std::optional<bool> flag(const char* attribute = nullptr) const;
  std::optional<std::uint32_t> count(const char* attribute = nullptr) const;
  std::optional<Seconds> milliseconds(const char* attribute = nullptr) const;

  /// An absolute path. Windows ignores the case of names, so this does too where there is no exact match.
  std::string path(const char* attribute = nullptr) const;

  /// Whether the path is one of a Windows machine, and this is none.
  bool is_foreign_path(const char* attribute = nullptr) const;
  std::string locate(const std::string& written) const;
  std::string required(const char* attribute) const;
  std::string verbatim(const char* attribute) const { return element_.attribute(attribute); }

  /// The elements at a path such as "DataCollectors/DataCollector"; with none, all children.
  std::vector<Setting> all(std::string_view path = {}) const;

  /// A line with its place for each attribute and child element outside `understood`, saying that it has no equivalent.
  Strings parts_outside(const Strings& understood) const;

  /// Notes are for what cannot change a result.
  void note_all_but(const Strings& understood) const;
  void note_no_equivalent(const std::string& what, const std::string& remark = {}) const;
  void note(const std::string& message) const;

  /// Runs `interpret`, and gives an InputError from it this element's place.
  void at(const std::function<void()>& interpret) const;
  std::string place() const;
  [[noreturn]] void fail(const std::string& message, const std::string& hint = {}) const;

 private:
  [[noreturn]] void refuse_value(const char* attribute, const std::string& expected) const;

  XmlElement element_;
  const SettingsFile* file_;
};

class SettingsFile {
 public:
  /// Throws InputError unless the file is XML with one of `roots`. Notes are added to `notes`.
  SettingsFile(const fs::path& path, const Strings& roots, Strings& notes);

  Setting root() const { return {document_.root(), *this}; }

 private:
  friend Setting;

  fs::path path_;
  XmlDocument document_;
  Strings& notes_;
};

}  // namespace muster::visual_studio
