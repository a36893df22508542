#include "reports/screen.h"

#include <fmt/core.h>

#include <array>
#include <cerrno>

#include "base/keyboard.h"
#include "platform/system.h"

namespace muster {
namespace {

constexpr std::size_t most_pending_bytes = std::size_t{256} * 1024;
constexpr std::array colour_codes{"0", "1", "2", "1;32", "1;33", "1;31", "1;36"};

}  // namespace

Screen::Screen(std::FILE* stream)
    : stream_(stream),
      live_(platform::terminal_width(stream) && platform::variable("TERM") != "dumb"),
      coloured_(!platform::variable("NO_COLOR") && (live_ || platform::variable("FORCE_COLOR"))) {}

Screen::~Screen() { flush(); }

std::string Screen::paint(Colour colour, std::string_view text) const {
  if (!coloured_ || colour == Colour::plain) return std::string(text);
  return fmt::format("\x1b[{}m{}\x1b[0m", colour_codes.at(static_cast<std::size_t>(colour)), text);
}

std::string Screen::defuse_ci_commands(std::string text) {
  static const bool in_ci = platform::variable("GITHUB_ACTIONS") || platform::variable("TF_BUILD");
  return in_ci ? replace_all(replace_all(std::move(text), "##vso[", "## vso["), "##[", "## [") : text;
}

void Screen::print(std::string_view line) {
  pending_.append(line).push_back('\n');
  if (pending_.size() > most_pending_bytes) flush();
}

void Screen::flush(const Strings& status) {
  if (live_ && Keyboard::is_lent()) {
    live_ = false;
    status_lines_ = 0;
  }
  std::string text = status_lines_ > 0 ? fmt::format("\r\x1b[{}A\x1b[J", status_lines_) : "";
  text += defuse_ci_commands(std::move(pending_));
  pending_.clear();
  status_lines_ = live_ ? status.size() : 0;
  // Counting bytes as columns can only cut a line short; one that wrapped would spoil the next redraw.
  const std::size_t width = status_lines_ > 0 ? platform::terminal_width(stream_).value_or(80) - 1 : 0;
  for (std::size_t line = 0; line < status_lines_; ++line) {
    text += paint(line == 0 ? Colour::cyan : Colour::dim, valid_utf8(status[line].substr(0, width))) + "\n";
  }
  const bool written = std::fwrite(text.data(), 1, text.size(), stream_) == text.size() && std::fflush(stream_) == 0;
  ran_out_of_room_ |= !written && errno == ENOSPC;
}

}  // namespace muster
