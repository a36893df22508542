#include "net/server.h"

#include <fmt/core.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <list>
#include <map>
#include <mutex>
#include <optional>

#include "net/websocket.h"
#include "platform/conventions.h"

namespace muster::net {
namespace {

namespace http = boost::beast::http;
using asio::ip::tcp;

constexpr Seconds longest_handshake_s = 10;
constexpr Seconds longest_silence_s = 60;
constexpr std::uint32_t most_head_bytes = 8 * 1024;
constexpr std::size_t discard_size = std::size_t{16} * 1024;
constexpr std::size_t body_read_size = std::size_t{64} * 1024;

class Connection;

struct ServerState {
  Loop& loop;
  tcp::acceptor acceptor;
  std::shared_ptr<TlsContext> tls;
  ConnectionLimits limits;
  Admit admit;

  std::mutex mutex;                  ///< A connection may end on any thread.
  std::list<Connection*> anonymous;  ///< The oldest first.
  std::map<std::string, std::size_t> open_per_token;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(std::shared_ptr<ServerState> server)
      : server_(std::move(server)), channel_(server_->loop.context()) {}

  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  ~Connection() {
    const std::scoped_lock lock(server_->mutex);
    leave_counts();
  }

  Channel::Socket& socket() { return channel_.socket(); }

  void start() {
    error_code already_gone;
    peer_ = socket().remote_endpoint(already_gone).address().to_string();
    count_as_anonymous();
    channel_.expire_after(longest_handshake_s);
    channel_.async_greet_client(server_->tls, then(&Connection::read_head));
  }

 private:
  /// A completion handler that goes on with `step`, or lets the connection end after an error.
  struct Then {
    std::shared_ptr<Connection> self;
    void (Connection::*step)();

    void operator()(error_code error, std::size_t /*bytes*/ = 0) const {
      if (!error) ((*self).*step)();
      if (error == http::error::body_limit) self->refuse_size();
      if (error == http::error::header_limit)
        self->refuse(error_response(431, "the request's head is over the limit of 8 KiB"));
    }
  };

  Then then(void (Connection::*step)()) { return {shared_from_this(), step}; }

  void leave_counts() {
    if (place_) server_->anonymous.erase(*place_);
    if (secret_ && --server_->open_per_token[*secret_] == 0) server_->open_per_token.erase(*secret_);
    place_.reset();
    secret_.reset();
  }

  void count_as_anonymous() {
    const std::scoped_lock lock(server_->mutex);
    place_ = server_->anonymous.insert(server_->anonymous.end(), this);
    if (server_->anonymous.size() <= server_->limits.anonymous) return;
    Connection& oldest = *server_->anonymous.front();
    oldest.leave_counts();
    oldest.channel_.close();
  }

  /// False if the token has all the connections that it may.
  bool count_for(const std::string& secret) {
    const std::scoped_lock lock(server_->mutex);
    if (secret_ == secret) return true;
    std::size_t& open = server_->open_per_token[secret];
    if (open >= server_->limits.per_token) return false;
    ++open;
    leave_counts();
    secret_ = secret;
    return true;
  }

  void read_head() {
    parser_ = std::make_unique<http::request_parser<http::string_body>>();
    parser_->header_limit(most_head_bytes);
    parser_->body_limit(std::numeric_limits<std::uint64_t>::max());  // The admission sets it.
    channel_.expire_after(secret_ ? longest_silence_s : longest_handshake_s);
    http::async_read_header(channel_, buffer_, *parser_, then(&Connection::ask));
  }

  void ask() {
    channel_.expire_after(longest_silence_s);
    const HttpRequest& message = parser_->get();
    Request head{.method = std::string(message.method_string()),
                 .target = std::string(message.target()),
                 .secret = offered_secret(),
                 .peer = peer_,
                 .host = std::string(message[http::field::host]),
                 .origin = std::string(message[http::field::origin]),
                 .cookies = std::string(message[http::field::cookie])};
    server_->admit(std::move(head), [self = shared_from_this()](Admission admission) {
      self->server_->loop.post([self, admission = std::move(admission)] { self->proceed(admission); });
    });
  }

  std::string offered_secret() const {
    const std::string authorization(parser_->get()[http::field::authorization]);
    return authorization.starts_with("Bearer ") ? authorization.substr(7) : "";
  }

  void proceed(const Admission& admission) {
    most_body_bytes_ = admission.most_body_bytes;
    if (admission.with_link) {
      {
        const std::scoped_lock lock(server_->mutex);
        leave_counts();
      }
      accept_link(std::move(channel_), parser_->get(), admission.with_link);
    } else if (!admission.with_body) {
      refuse(admission.reply);
    } else if (parser_->content_length().value_or(0) > most_body_bytes_) {
      refuse_size();
    } else if (!count_for(admission.holder.empty() ? offered_secret() : admission.holder)) {
      refuse(error_response(503, fmt::format("the token is at its limit of {} connections", server_->limits.per_token),
                            "try again, or have the administrator raise connections_per_token in controller.toml"));
    } else {
      with_body_ = admission.with_body;
      parser_->body_limit(most_body_bytes_);
      if (!parser_->is_done()) buffer_.reserve(body_read_size);
      read_body();
    }
  }

  void read_body() {
    channel_.expire_after(longest_silence_s);
    if (!parser_->is_done()) {
      http::async_read_some(channel_, buffer_, *parser_, then(&Connection::read_body));
      return;
    }
    channel_.expire_after(never);
    std::exchange(with_body_, {})(std::move(parser_->get().body()), [self = shared_from_this()](Response response) {
      self->server_->loop.post([self, response = std::move(response)]() mutable {
        self->reply(std::move(response), self->parser_->get().keep_alive());
      });
    });
  }

  void refuse(Response response) { reply(std::move(response), false); }

  void refuse_size() {
    const bool large = most_body_bytes_ >= 1U << 20U;
    refuse(error_response(413, fmt::format("the request is over the limit of {} {}",
                                           most_body_bytes_ >> (large ? 20 : 10), large ? "MiB" : "KiB")));
  }

  void reply(Response response, bool keep_alive) {
    reply_ = {static_cast<http::status>(response.status), 11, std::move(response.body)};
    reply_.set(http::field::content_type, std::string(response.content_type));
    for (const Header& header : response.headers) reply_.insert(header.name, header.value);
    reply_.keep_alive(keep_alive);
    reply_.prepare_payload();
    serializer_ = std::make_unique<http::response_serializer<http::string_body>>(reply_);
    write();
  }

  void write() {
    if (!serializer_->is_done()) {
      channel_.expire_after(longest_silence_s);
      http::async_write_some(channel_, *serializer_, then(&Connection::write));
    } else if (std::exchange(reply_, {}).keep_alive()) {
      read_head();
    } else if (!parser_->is_done()) {
      channel_.expire_after(longest_handshake_s);
      discard();
    }
  }

  /// Closing with a body unread would reset the connection before the client had seen the refusal.
  void discard() {
    buffer_.clear();
    channel_.async_read_some(buffer_.prepare(discard_size), then(&Connection::discard));
  }

  std::shared_ptr<ServerState> server_;
  Channel channel_;
  std::string peer_;
  std::optional<std::list<Connection*>::iterator> place_;  ///< Among the anonymous.
  std::optional<std::string> secret_;                      ///< The token that it counts against.
  std::size_t most_body_bytes_ = 0;
  boost::beast::flat_buffer buffer_;
  std::unique_ptr<http::request_parser<http::string_body>> parser_;
  std::function<void(std::string, Respond)> with_body_;
  http::response<http::string_body> reply_;
  std::unique_ptr<http::response_serializer<http::string_body>> serializer_;
};

void accept_next(const std::shared_ptr<ServerState>& server) {
  auto connection = std::make_shared<Connection>(server);
  server->acceptor.async_accept(connection->socket(), [server, connection](error_code error) {
    if (error) {
      server->loop.after(0.1, [server] { accept_next(server); });  // Out of descriptors, most likely.
      return;
    }
    connection->start();
    accept_next(server);
  });
}

std::uint16_t open_site(Loop& loop, const Address& listen, std::shared_ptr<TlsContext> tls,
                        const ConnectionLimits& limits, Admit admit) {
  try {
    const auto addresses =
        tcp::resolver(loop.context()).resolve(listen.host, std::to_string(listen.port), tcp::resolver::passive);
    // On Windows, reusing an address would mean sharing it with whatever listens there already.
    tcp::acceptor acceptor(loop.context(), addresses.begin()->endpoint(), !platform::is_windows);
    auto server = std::make_shared<ServerState>(loop, std::move(acceptor), std::move(tls), limits, std::move(admit));
    const std::uint16_t port = server->acceptor.local_endpoint().port();
    loop.post([server] { accept_next(server); });
    return port;
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {}: {}", listen.text(), error.code().message()),
                "choose another address with --listen");
  }
}

}  // namespace

std::uint16_t serve(Loop& loop, const Address& listen, const Authority& authority, const std::string& host,
                    const ConnectionLimits& limits, Admit admit) {
  return open_site(loop, listen, server_context(authority, host), limits, std::move(admit));
}

std::uint16_t serve_plain(Loop& loop, const Address& listen, Admit admit) {
  return open_site(loop, listen, nullptr, {}, std::move(admit));
}

}  // namespace muster::net
