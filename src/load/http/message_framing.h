#pragma once

// The messages of a WebSocket (RFC 6455) and of server-sent events, to and from bytes.

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>

namespace muster::load {

struct StreamMessage {
  std::string data;
  std::string fields;  ///< The name and id of an event, as header lines.
};

/// What a reader has made of the bytes so far.
struct Inbox {
  std::deque<StreamMessage> messages;
  std::string replies;  ///< To be sent.
  std::string end;      ///< Why no more will come.
};

enum class Opcode : std::uint8_t { continuation = 0, text = 1, binary = 2, close = 8, ping = 9, pong = 10 };

void append_frame(std::string& out, Opcode opcode, std::string_view payload, std::uint32_t masking_key);

/// The Sec-WebSocket-Accept that answers a key.
std::string accept_for(const std::string& key);

class FrameReader {
 public:
  void read(std::string_view bytes, Inbox& inbox);

 private:
  /// The size of the frame that it took, or 0.
  std::size_t read_frame(std::string_view bytes, Inbox& inbox);

  std::string unread_;
  std::string message_;
};

class EventReader {
 public:
  void read(std::string_view bytes, Inbox& inbox);

 private:
  void end_line(Inbox& inbox);

  std::string line_;
  StreamMessage event_;
  bool after_return_ = false;
};

}  // namespace muster::load
