#pragma once

#include <cstdint>
#include <cstdio>
#include <string>
#include <string_view>

#include "base/text.h"

namespace muster {

enum class Colour : std::uint8_t { plain, bold, dim, green, yellow, red, cyan };

/// A stream of lines that, on a terminal, keeps some redrawn lines at the bottom.
class Screen {
 public:
  explicit Screen(std::FILE* stream);
  Screen(const Screen&) = delete;
  Screen& operator=(const Screen&) = delete;
  ~Screen();

  bool is_live() const { return live_; }
  std::string paint(Colour colour, std::string_view text) const;

  /// Azure Pipelines and GitHub Actions obey "##vso[" and "##[" anywhere in a line of the log.
  static std::string defuse_ci_commands(std::string text);

  /// Nothing shows until `flush`.
  void print(std::string_view line);

  /// `status` is plain text; each line is cut to the terminal's width.
  void flush(const Strings& status = {});

  /// Whether a full disk has cost it some of what was flushed.
  bool ran_out_of_room() const { return ran_out_of_room_; }

 private:
  std::FILE* stream_;
  bool live_;
  bool coloured_;
  bool ran_out_of_room_ = false;
  std::string pending_;
  std::size_t status_lines_ = 0;
};

}  // namespace muster
