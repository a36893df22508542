#pragma once

// Inside src/net only. Beast is slow to compile, so it is used over this one stream type, whose TLS side is built once.

#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/beast/core/role.hpp>
#include <boost/container/static_vector.hpp>
#include <functional>
#include <memory>

#include "net/client.h"
#include "net/dial_step.h"

namespace muster::net {

namespace asio = boost::asio;
using boost::system::error_code;

class Authority;
struct TlsContext;

std::shared_ptr<TlsContext> server_context(const Authority& authority, const std::string& host);

/// A TCP connection, with TLS or without. For use on one thread.
class Channel {
 public:
  using executor_type = asio::io_context::executor_type;
  using Socket = asio::basic_stream_socket<asio::ip::tcp, executor_type>;
  using Done = std::function<void(error_code)>;

  explicit Channel(asio::io_context& context);

  Socket& socket();
  executor_type get_executor() { return socket().get_executor(); }

  void async_dial(const Endpoint& endpoint, Done done);
  void async_greet_client(std::shared_ptr<TlsContext> tls, Done done);

  /// Closes the connection unless this is called again within `limit`.
  void expire_after(Seconds limit);
  bool timed_out() const;
  void close();

  /// How far `async_dial` came.
  DialStep step() const;

  /// What went wrong in talking to `endpoint`, in the user's terms.
  Error failure(const Endpoint& endpoint, error_code error) const;

  template <class Buffers, class Handler>
  void async_read_some(const Buffers& buffers, Handler&& handler) {
    asio::mutable_buffer first;
    for (auto next = asio::buffer_sequence_begin(buffers);
         first.size() == 0 && next != asio::buffer_sequence_end(buffers); ++next) {
      first = *next;
    }
    read(first, erase(std::forward<Handler>(handler)));
  }

  template <class Buffers, class Handler>
  void async_write_some(const Buffers& buffers, Handler&& handler) {
    Pieces pieces;
    for (auto next = asio::buffer_sequence_begin(buffers); next != asio::buffer_sequence_end(buffers); ++next) {
      const asio::const_buffer piece = *next;
      if (piece.size() > 0) pieces.push_back(piece);
      if (pieces.size() == pieces.capacity()) break;
    }
    write(pieces, erase(std::forward<Handler>(handler)));
  }

 private:
  using Transferred = std::function<void(error_code, std::size_t)>;
  using Pieces = boost::container::static_vector<asio::const_buffer, 16>;
  struct State;

  template <class Handler>
  static Transferred erase(Handler&& handler) {
    auto owned = std::make_shared<std::decay_t<Handler>>(std::forward<Handler>(handler));
    return [owned](error_code error, std::size_t bytes) { (*owned)(error, bytes); };
  }

  void read(asio::mutable_buffer buffer, Transferred done);
  void write(const Pieces& pieces, Transferred done);

  std::shared_ptr<State> state_;
};

// Beast finds these two by name.

inline void beast_close_socket(Channel& channel) { channel.close(); }

template <class Handler>
void async_teardown(boost::beast::role_type /*role*/, Channel& channel, Handler&& handler) {
  channel.close();
  asio::post(channel.get_executor(), [done = std::forward<Handler>(handler)]() mutable { done(error_code()); });
}

}  // namespace muster::net
