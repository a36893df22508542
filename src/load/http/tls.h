#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "model/load/plan.h"
#include "platform/sockets.h"

struct ssl_ctx_st;
struct ssl_st;

namespace muster::load {

class TlsContext {
 public:
  /// Trusts `ca_file` if there is one, and otherwise the system's authorities. Throws InputError.
  TlsContext(const std::string& ca_file, bool insecure, HttpVersion version);

  ssl_ctx_st* get() const { return context_.get(); }

 private:
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

/// The client's side of TLS, between two buffers. It touches no socket.
class TlsSession {
 public:
  enum class State : std::uint8_t { handshaking, open, ended, broken };

  /// What must be sent is appended to `outgoing`.
  TlsSession(const TlsContext& context, const std::string& host, std::string& outgoing);

  /// `bytes` must last until `read` returns nothing.
  void feed(std::string_view bytes) { incoming_ = bytes; }
  void shake_hands();
  std::string_view read(std::span<char> buffer);
  void write(std::string_view bytes);

  State state() const { return state_; }
  bool chose_http2() const;
  const std::string& problem() const { return problem_; }

 private:
  struct Buffers;

  void note_failure(int result);

  std::unique_ptr<ssl_st, void (*)(ssl_st*)> ssl_;
  std::string_view incoming_;
  std::string& outgoing_;
  State state_ = State::handshaking;
  std::string problem_;
};

}  // namespace muster::load
