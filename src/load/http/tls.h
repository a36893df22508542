#pragma once

#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "model/load/plan.h"
#include "platform/sockets.h"

struct ssl_ctx_st;
struct ssl_st;
struct ssl_session_st;

namespace muster::load {

/// PEM files, each of which may be absent.
struct TlsFiles {
  std::string authorities;  ///< Trusted in place of the system's.
  std::string certificate;
  std::string key;  ///< By default it is in the certificate's file.
};

/// What lets a later connection to the same server resume a session.
using TlsTicket = std::shared_ptr<ssl_session_st>;

class TlsContext {
 public:
  /// Throws InputError.
  TlsContext(const TlsFiles& files, bool insecure, HttpVersion version);

  ssl_ctx_st* get() const { return context_.get(); }

 private:
  std::unique_ptr<ssl_ctx_st, void (*)(ssl_ctx_st*)> context_;
};

/// The client's side of TLS, between two buffers. It touches no socket.
class TlsSession {
 public:
  enum class State : std::uint8_t { handshaking, open, ended, broken };

  /// What must be sent is appended to `outgoing`. `ticket` is used, and replaced by any that the server gives.
  TlsSession(const TlsContext& context, const std::string& host, std::string& outgoing, TlsTicket& ticket);

  /// Before the handshake.
  void offer_only_http1();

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
