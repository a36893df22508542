#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace muster {

/// Collects any amount of output in bounded memory, keeping its start and its end.
class Capture {
 public:
  static constexpr std::size_t kept_at_each_end = std::size_t{64} * 1024;

  /// What a capture of `text` would keep.
  static std::string ends_of(std::string text);

  void append(std::string_view bytes);

  /// What was kept, with a line saying how much was not. Leaves the capture empty.
  std::string take();

 private:
  void drop_middle();

  std::string kept_;
  std::size_t dropped_ = 0;
};

}  // namespace muster
