#pragma once

#include <cstdint>
#include <string_view>

namespace muster::load {

/// Takes the framing off an HTTP/1.1 body. Unlike Beast's parser it accepts bare line feeds, as curl does.
class BodyReader {
 public:
  static BodyReader of_length(std::uint64_t length) { return {length > 0 ? State::counted : State::done, length}; }
  static BodyReader chunked() { return {State::size, 0}; }
  static BodyReader until_close() { return {State::until_close, 0}; }

  /// Takes some of `bytes`, and returns what of it is content.
  std::string_view take(std::string_view& bytes);

  bool is_done() const { return state_ == State::done; }
  bool is_broken() const { return state_ == State::broken; }
  bool ends_at_close() const { return state_ == State::until_close; }

 private:
  enum class State : std::uint8_t { counted, until_close, size, extension, chunk, chunk_end, trailer, done, broken };

  BodyReader(State state, std::uint64_t left) : state_(state), left_(left) {}

  void read_framing(char c);

  State state_;
  std::uint64_t left_;
  bool line_has_text_ = false;
};

}  // namespace muster::load
