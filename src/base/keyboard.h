#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace muster {

/// Lends this process's standard input and output to a debugger in a test.
class Keyboard {
 public:
  static void show(std::string_view prompt);

  /// Never blocks. Gives a line with its line feed, an empty text at the end of the input, or else nothing.
  static std::optional<std::string> take_line();

  /// Whether a prompt has been shown, which a progress display must not draw over.
  static bool is_lent();
};

}  // namespace muster
