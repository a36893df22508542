#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace muster::load {

struct Search {
  std::string pattern;
  bool is_regex = false;
  bool ignore_case = false;
  bool multiline = false;  ///< ^ and $ match at each line.
};

struct Match {
  std::size_t begin = 0;
  std::size_t end = 0;
  std::string_view value;  ///< The first group, or without one all that matched.
};

/// The first match at or after `from`. Throws StepError for a bad regular expression.
std::optional<Match> find(const Search& search, std::string_view text, std::size_t from = 0);

}  // namespace muster::load
