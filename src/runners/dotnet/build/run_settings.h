#pragma once

#include <string>
#include <string_view>

#include <functional>
#include "base/file.h"
#include "base/text.h"

struct _xmlDoc;  // NOLINT(bugprone-reserved-identifier): libxml2's name

namespace muster::dotnet {

/// A .runsettings document that can be changed. What Muster does not know reaches the adapter untouched.
/// Paths are written as on the command line of `dotnet test`: "RunConfiguration.BatchSize".
class RunSettings {
 public:
  /// An empty path gives empty settings. Throws InputError for a malformed file.
  explicit RunSettings(const fs::path& file = {});
  RunSettings(const RunSettings& other);
  RunSettings& operator=(const RunSettings&) = delete;
  ~RunSettings();

  bool has(std::string_view path) const;

  /// Empty when absent.
  std::string get(std::string_view path) const;
  void set(std::string_view path, const std::string& value);
  void set_attribute(std::string_view path, const std::string& name, const std::string& value);
  void remove(std::string_view path);
  void set_parameter(const std::string& name, const std::string& value);

  /// Takes `NUnit.Where=x` or `TestRunParameters.Parameter(name="a", value="b")`. Throws InputError for the rest.
  void apply_argument(const std::string& argument);

  StringMap environment() const;
  Strings sections() const;
  Strings enabled_collectors() const;

  /// Removes the data collectors but for the first that is enabled and `is_wanted` by its friendly name or URI.
  void keep_collectors(const std::function<bool(const std::string&)>& is_wanted);

  std::string xml() const;

 private:
  _xmlDoc* document_ = nullptr;
};

}  // namespace muster::dotnet
