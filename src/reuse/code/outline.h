#pragma once

#include <set>
#include <string>
#include <vector>

#include "base/text.h"

namespace muster::reuse {

/// All of a file of code that is not in a function's body. It counts for everyone who loads the file.
inline constexpr std::string_view frame_part = "";
inline constexpr std::string_view docstrings_part = "<docstrings>";
/// All of an assembly but what differs from build to build.
inline constexpr std::string_view whole_part = "<whole>";

struct Span {
  std::string part;
  std::uint32_t first_line = 0;
  std::uint32_t last_line = 0;
};

/// A file of code, divided into the parts that can change by themselves.
struct Outline {
  StringMap
      parts;  ///< A digest for each function, such as "Cart.add", and for the parts above. Empty for unsound code.
  std::vector<Span> spans;
  std::string assembly;  ///< Its name, if the runtime reports each of its methods that runs.
  bool reads_method_bodies = false;

  /// The functions in which these lines lie.
  std::set<std::string> parts_at(const std::set<std::uint32_t>& lines) const {
    std::set<std::string> found;
    for (const Span& span : spans) {
      const auto line = lines.lower_bound(span.first_line);
      if (line != lines.end() && *line <= span.last_line) found.insert(span.part);
    }
    return found;
  }
};

}  // namespace muster::reuse
