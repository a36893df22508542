#include "load/http/body_reader.h"

#include <algorithm>
#include <charconv>
#include <utility>

namespace muster::load {

std::string_view BodyReader::take(std::string_view& bytes) {
  if (state_ == State::until_close) return std::exchange(bytes, {});
  if (state_ != State::counted && state_ != State::chunk) {
    read_framing(bytes.front());
    bytes.remove_prefix(1);
    return {};
  }
  const std::string_view content = bytes.substr(0, std::min<std::uint64_t>(left_, bytes.size()));
  bytes.remove_prefix(content.size());
  left_ -= content.size();
  if (left_ == 0) state_ = state_ == State::counted ? State::done : State::chunk_end;
  return content;
}

void BodyReader::read_framing(char c) {
  if (c == '\r') return;
  const bool had_text = std::exchange(line_has_text_, c != '\n');
  unsigned digit = 0;
  if (state_ == State::trailer) {
    if (c == '\n' && !had_text) state_ = State::done;
  } else if (state_ == State::chunk_end) {
    state_ = c == '\n' ? State::size : State::broken;
  } else if (state_ == State::size && std::from_chars(&c, &c + 1, digit, 16).ec == std::errc()) {
    if (left_ >> 56U != 0) state_ = State::broken;
    left_ = left_ * 16 + digit;
  } else if (!had_text) {
    state_ = State::broken;
  } else {
    state_ = c != '\n' ? State::extension : left_ > 0 ? State::chunk : State::trailer;
  }
}

}  // namespace muster::load
