#pragma once

#include <array>
#include <functional>
#include <list>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <map>
#include "load/engine/event_loop.h"
#include "load/http/exchange.h"
#include "load/http/origins.h"
#include "load/http/tls.h"
#include "load/model/totals.h"

namespace muster::load {

/// What all the connections of one event loop share.
struct Client {
  EventLoop& loop;
  Tallies& tallies;
  Origins origins;
  HttpVersion version = HttpVersion::one;
  std::function<const TlsContext&()> tls;

  /// For what is this machine's fault. The exchange that met it never ends, so it is not held against the server.
  std::function<void(platform::Shortage)> ran_short;

  std::array<char, 65536> received;
  std::array<char, 16384> decrypted;
};

enum class Closing : std::uint8_t {
  broken,
  orderly,  ///< By the server, without an error.
  unread,   ///< The same, before any of the latest request had reached it.
  refused,  ///< By the server's TLS, which passed nothing on.
};

/// HTTP/1.1 or HTTP/2, on a connection.
class Protocol {
 public:
  virtual ~Protocol() = default;

  virtual bool has_room() const = 0;
  virtual bool is_idle() const = 0;
  virtual void send(Exchange& exchange) = 0;
  virtual void receive(std::string_view bytes) = 0;

  /// Forgets an exchange, without telling it.
  virtual void abandon(Exchange& exchange) = 0;

  /// Settles every exchange that it still has.
  virtual void closed(const std::string& cause, Closing how) = 0;
};

std::unique_ptr<Protocol> speak_http1(Connection& connection);
std::unique_ptr<Protocol> speak_http2(Connection& connection);

class Pool;

class Connection final : public Watcher, private Timer {
 public:
  Connection(Pool& pool, Origin& origin);

  const Origin& origin() const { return origin_; }
  bool has_room() const {
    return state_ == State::open && protocol_ && unsent_ == nullptr && !is_ending_ && protocol_->has_room();
  }
  bool is_idle() const { return protocol_ && unsent_ == nullptr && protocol_->is_idle(); }

  /// The first call opens the connection.
  void send(Exchange& exchange);
  void abandon(Exchange& exchange);
  void close(const std::string& cause = "the connection was closed", Closing how = Closing::broken);

  // For its protocol:
  Seconds now() const { return client_.loop.now(); }
  void write(std::string_view bytes);
  void deliver(Exchange& exchange);

  /// After an HTTP/1.1 response that lets the connection be used again.
  void keep_alive(const Response& response);

  void fail(Exchange& exchange, const std::string& cause, Exchange::Retry retry);

 private:
  enum class State : std::uint8_t { connecting, open, closed };

  void ready(const platform::Readiness& readiness) override;
  void expired() override;
  void closed_by_server(const std::string& cause);
  void transmit(Exchange& exchange);
  void close_when_idle();
  void connect();
  void connect_failed(int error);
  void connected();
  void read_tunnel(std::string_view bytes);
  void start_tls();
  void start_protocol();
  void read(bool to_the_end);
  void decrypt(std::string_view bytes);
  std::size_t send_some(std::string_view bytes);
  void flush();

  Pool& pool_;
  Client& client_;
  Origin& origin_;
  platform::Socket socket_;
  State state_ = State::connecting;
  Seconds step_began_at_ = 0;
  std::optional<std::string> proxy_reply_;  ///< While it waits for a tunnel.
  std::size_t address_ = 0;
  std::uint32_t addresses_tried_ = 0;
  Exchange* unsent_ = nullptr;  ///< Waits here until the protocol is known, or until the probation ends.
  std::size_t sent_of_request_ = 0;
  Seconds longest_idle_s_ = never;
  bool is_kept_alive_ = false;
  bool is_on_probation_ = false;
  bool is_ending_ = false;
  bool was_reset_ = false;
  bool has_decrypted_ = false;
  std::string outgoing_;
  std::size_t flushed_ = 0;
  std::unique_ptr<TlsSession> tls_;
  std::unique_ptr<Protocol> protocol_;
};

/// The connections of one user, or those that users share.
class Pool {
 public:
  /// A stream needs HTTP/1.1, and a connection that a proxy leaves alone.
  enum class Use : std::uint8_t { requests, stream };

  Pool(Client& client, std::uint32_t most_for_each_origin, platform::SocketSource source, Use use = Use::requests)
      : client_(client), limit_(most_for_each_origin), source_(source), use_(use) {}

  platform::SocketSource source() const { return source_; }

  /// Whether a proxy is asked for a tunnel to the origin, and not for each request.
  bool tunnels_to(const Origin& origin) const {
    return origin.secure || client_.version == HttpVersion::two || use_ == Use::stream;
  }

  void submit(Exchange& exchange);
  void abandon(Exchange& exchange);
  void close_idle();
  void forget_tls_sessions();

 private:
  friend class Connection;

  Connection* connection_for(Origin& origin);
  void serve_waiting();
  void remove(Connection& connection);

  Client& client_;
  std::uint32_t limit_;
  platform::SocketSource source_;
  Use use_;
  bool serving_ = false;
  std::map<const Origin*, TlsTicket> tickets_;
  std::vector<std::unique_ptr<Connection>> connections_;
  std::list<Exchange*> waiting_;
};

}  // namespace muster::load
