#include "load/http/message_framing.h"

#include <fmt/core.h>
#include <openssl/sha.h>

#include <algorithm>
#include <array>
#include <random>
#include <utility>

#include "formats/encodings.h"
#include "load/http/exchange.h"

namespace muster::load {
namespace {

constexpr unsigned final_bit = 0x80;
constexpr unsigned mask_bit = 0x80;
constexpr unsigned two_byte_length = 126;
constexpr unsigned eight_byte_length = 127;
constexpr std::string_view message_too_large = "a message is over 64 MiB";

void append_big_endian(std::string& out, std::uint64_t number, unsigned bytes) {
  while (bytes-- > 0) out += static_cast<char>(number >> (8 * bytes));
}

std::uint64_t from_big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8U | static_cast<unsigned char>(byte);
  return number;
}

}  // namespace

void append_frame(std::string& out, Opcode opcode, std::string_view payload, std::uint32_t masking_key) {
  const unsigned length_bytes = payload.size() < two_byte_length ? 0 : payload.size() <= 0xFFFF ? 2 : 8;
  out += static_cast<char>(final_bit | static_cast<unsigned>(opcode));
  out += static_cast<char>(mask_bit | (length_bytes == 0   ? payload.size()
                                       : length_bytes == 2 ? two_byte_length
                                                           : eight_byte_length));
  append_big_endian(out, payload.size(), length_bytes);
  append_big_endian(out, masking_key, 4);
  const std::size_t start = out.size();
  out += payload;
  for (std::size_t at = 0; at < payload.size(); ++at)
    out[start + at] = static_cast<char>(payload[at] ^ out[start - 4 + at % 4]);
}

std::string accept_for(const std::string& key) {
  const std::string text = key + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11";
  std::array<unsigned char, SHA_DIGEST_LENGTH> digest{};
  SHA1(reinterpret_cast<const unsigned char*>(text.data()), text.size(), digest.data());
  return to_base64({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

void FrameReader::read(std::string_view bytes, Inbox& inbox) {
  const bool is_joined = !unread_.empty();
  if (is_joined) bytes = unread_.append(bytes);
  while (const std::size_t size = inbox.end.empty() ? read_frame(bytes, inbox) : 0) bytes.remove_prefix(size);
  if (is_joined) {
    unread_.erase(0, unread_.size() - bytes.size());
  } else {
    unread_ = bytes;
  }
}

std::size_t FrameReader::read_frame(std::string_view bytes, Inbox& inbox) {
  if (bytes.size() < 2) return 0;
  const unsigned first = static_cast<unsigned char>(bytes[0]);
  const unsigned second = static_cast<unsigned char>(bytes[1]);
  const std::size_t head = second == two_byte_length ? 4 : second == eight_byte_length ? 10 : 2;
  if (bytes.size() < head) return 0;
  const std::uint64_t length = head == 2 ? second : from_big_endian(bytes.substr(2, head - 2));
  if ((second & mask_bit) != 0 || (first & 0x70U) != 0) inbox.end = "the server broke the WebSocket protocol";
  if (length > Response::most_kept_bytes - message_.size()) inbox.end = message_too_large;
  if (!inbox.end.empty() || bytes.size() < head + length) return 0;
  const std::string_view payload = bytes.substr(head, length);
  const auto opcode = static_cast<Opcode>(first & 0x0FU);
  if (opcode == Opcode::close) {
    inbox.end = payload.size() < 2 ? "the server closed the WebSocket"
                                   : fmt::format("the server closed the WebSocket with code {}",
                                                 from_big_endian(payload.substr(0, 2)));
  } else if (opcode == Opcode::ping) {
    append_frame(inbox.replies, Opcode::pong, payload, std::random_device()());
  } else if (opcode <= Opcode::binary) {
    message_ += payload;
    if ((first & final_bit) != 0) inbox.messages.push_back({std::exchange(message_, {})});
  }
  return head + length;
}

void EventReader::read(std::string_view bytes, Inbox& inbox) {
  for (const char c : bytes) {
    if (std::exchange(after_return_, c == '\r') && c == '\n') continue;
    if (c == '\r' || c == '\n') {
      end_line(inbox);
    } else {
      line_ += c;
    }
  }
  if (line_.size() + event_.data.size() + event_.fields.size() > Response::most_kept_bytes)
    inbox.end = message_too_large;
}

void EventReader::end_line(Inbox& inbox) {
  const std::string line = std::exchange(line_, {});
  const std::size_t colon = std::min(line.find(':'), line.size());
  const std::string_view name = std::string_view(line).substr(0, colon);
  std::string_view value = std::string_view(line).substr(std::min(colon + 1, line.size()));
  if (value.starts_with(' ')) value.remove_prefix(1);
  if (name == "data") event_.data.append(value).append("\n");
  if (name == "event" || name == "id") event_.fields += fmt::format("{}: {}\r\n", name, value);
  if (!line.empty()) return;
  StreamMessage event = std::exchange(event_, {});
  if (event.data.empty()) return;
  event.data.pop_back();
  inbox.messages.push_back(std::move(event));
}

}  // namespace muster::load
