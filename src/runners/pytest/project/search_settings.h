#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "base/file.h"
#include "model/plan/plan.h"

namespace muster::pytest {

/// What tells pytest where to look for tests: its settings files, and the options that override them.
class SearchSettings {
 public:
  SearchSettings(const Suite& suite, fs::path root);

  /// The words of a setting that is a list, such as `python_files`.
  Strings list(std::string_view key) const;

  /// Each value given for an option, such as `--doctest-glob`.
  Strings values_of(std::string_view option) const;
  bool has(std::string_view option) const;

  /// The settings file that `-c` names.
  const std::optional<fs::path>& named_file() const { return named_file_; }

  /// The Python files and the folders among the suite's own arguments, which pytest searches in place of its defaults.
  const std::vector<fs::path>& named_paths() const { return named_paths_; }

 private:
  Strings from_file(std::string_view key) const;

  fs::path root_;
  Strings arguments_;
  std::optional<fs::path> named_file_;
  std::vector<fs::path> named_paths_;
};

}  // namespace muster::pytest
