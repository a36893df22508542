#pragma once

#include <cstddef>
#include <limits>

#include "base/text.h"

namespace muster {

/// Which files a standard tool, such as `grep` or `find`, looks at.
struct FileSearch {
  Strings places;         ///< Paths and patterns.
  bool is_probe = false;  ///< It only asks whether they exist.
  std::size_t depth = 0;  ///< How far it goes into a folder.
  Strings included;       ///< Patterns for what it meets there. Without any, it takes all.
  Strings excluded;
  bool only_links = false;

  static constexpr std::size_t any_depth = std::numeric_limits<std::size_t>::max();

  /// `path` is written as the tool would print it.
  bool includes(const std::string& path) const;
  bool excludes(const std::string& path) const;
};

/// It has no places unless `words` start such a tool.
FileSearch file_search_in(const Strings& words);

}  // namespace muster
