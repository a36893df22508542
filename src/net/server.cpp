#include "net/server.h"

#include <fmt/core.h>

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>

#include "net/websocket.h"

namespace muster::net {
namespace {

namespace http = boost::beast::http;
using asio::ip::tcp;

constexpr Seconds longest_handshake_s = 10;
constexpr Seconds longest_silence_s = 60;
constexpr std::size_t body_read_size = std::size_t{64} * 1024;

struct Site {
  Loop& loop;
  tcp::acceptor acceptor;
  std::shared_ptr<TlsContext> tls;
  Admit admit;
};

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  explicit Connection(std::shared_ptr<Site> site) : site_(std::move(site)), channel_(site_->loop.context()) {}

  Channel::Socket& socket() { return channel_.socket(); }

  void start() {
    channel_.expire_after(longest_handshake_s);
    channel_.async_greet_client(site_->tls, then(&Connection::read_head));
  }

 private:
  /// A completion handler that goes on with `step`, or lets the connection end after an error.
  struct Then {
    std::shared_ptr<Connection> self;
    void (Connection::*step)();

    void operator()(error_code error, std::size_t /*bytes*/ = 0) const {
      if (!error) ((*self).*step)();
      if (error == http::error::body_limit)
        self->refuse(error_response(413, "the request is over the limit of 256 MiB"));
    }
  };

  Then then(void (Connection::*step)()) { return {shared_from_this(), step}; }

  void read_head() {
    parser_ = std::make_unique<http::request_parser<http::string_body>>();
    parser_->body_limit(most_message_bytes);
    channel_.expire_after(longest_silence_s);
    http::async_read_header(channel_, buffer_, *parser_, then(&Connection::ask));
  }

  void ask() {
    const HttpRequest& message = parser_->get();
    Request head{.method = std::string(message.method_string()), .target = std::string(message.target())};
    const std::string authorization(message[http::field::authorization]);
    if (authorization.starts_with("Bearer ")) head.secret = authorization.substr(7);
    site_->admit(std::move(head), [self = shared_from_this()](Admission admission) {
      self->site_->loop.post([self, admission = std::move(admission)] { self->proceed(admission); });
    });
  }

  void proceed(const Admission& admission) {
    if (admission.with_link) {
      accept_link(std::move(channel_), parser_->get(), admission.with_link);
    } else if (admission.with_body) {
      with_body_ = admission.with_body;
      if (!parser_->is_done()) buffer_.reserve(body_read_size);
      read_body();
    } else {
      refuse(admission.refusal);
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
      self->site_->loop.post([self, response = std::move(response)]() mutable {
        self->reply(std::move(response), self->parser_->get().keep_alive());
      });
    });
  }

  void refuse(Response response) { reply(std::move(response), false); }

  void reply(Response response, bool keep_alive) {
    reply_ = {static_cast<http::status>(response.status), 11, std::move(response.body)};
    reply_.set(http::field::content_type, std::string(response.content_type));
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
  void discard() { channel_.async_read_some(buffer_.prepare(body_read_size), then(&Connection::discard)); }

  std::shared_ptr<Site> site_;
  Channel channel_;
  boost::beast::flat_buffer buffer_;
  std::unique_ptr<http::request_parser<http::string_body>> parser_;
  std::function<void(std::string, Respond)> with_body_;
  http::response<http::string_body> reply_;
  std::unique_ptr<http::response_serializer<http::string_body>> serializer_;
};

void accept_next(const std::shared_ptr<Site>& site) {
  auto connection = std::make_shared<Connection>(site);
  site->acceptor.async_accept(connection->socket(), [site, connection](error_code error) {
    if (error) {
      site->loop.after(0.1, [site] { accept_next(site); });  // Out of descriptors, most likely.
      return;
    }
    connection->start();
    accept_next(site);
  });
}

}  // namespace

std::uint16_t serve(Loop& loop, const Address& listen, const Authority& authority, const std::string& host,
                    Admit admit) {
  try {
    const auto addresses =
        tcp::resolver(loop.context()).resolve(listen.host, std::to_string(listen.port), tcp::resolver::passive);
    auto site = std::make_shared<Site>(Site{loop, tcp::acceptor(loop.context(), addresses.begin()->endpoint()),
                                            server_context(authority, host), std::move(admit)});
    const std::uint16_t port = site->acceptor.local_endpoint().port();
    loop.post([site] { accept_next(site); });
    return port;
  } catch (const boost::system::system_error& error) {
    throw Error(fmt::format("cannot listen on {}: {}", listen.text(), error.code().message()),
                "choose another address with --listen");
  }
}

}  // namespace muster::net
