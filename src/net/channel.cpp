#include "net/channel.h"

#include <fmt/core.h>

#include <boost/asio/connect.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <optional>

#include <boost/asio/read_until.hpp>
#include <boost/asio/write.hpp>
#include "net/certificates.h"
#include "platform/conventions.h"

namespace muster::net {

struct TlsContext {
  asio::ssl::context context;
  std::string fingerprint;
};

namespace {

std::shared_ptr<TlsContext> client_context(const Endpoint& endpoint) {
  auto tls = std::make_shared<TlsContext>(
      TlsContext{asio::ssl::context(asio::ssl::context::tls_client), endpoint.fingerprint});
  SSL_CTX* native = tls->context.native_handle();
  SSL_CTX_set_min_proto_version(native, TLS1_2_VERSION);
  tls->context.set_verify_mode(asio::ssl::verify_peer);
  if (!endpoint.certificate_file.empty()) {
    tls->context.use_certificate_chain_file(endpoint.certificate_file);
    tls->context.use_private_key_file(endpoint.key_file, asio::ssl::context::pem);
  }
  if (!endpoint.ca_file.empty()) {
    tls->context.load_verify_file(endpoint.ca_file);
  } else if (endpoint.fingerprint.empty()) {
    tls->context.set_default_verify_paths();
    if (platform::is_windows) SSL_CTX_load_verify_store(native, "org.openssl.winstore://");
  } else {
    pin_authority(native, tls->fingerprint);
  }
  return tls;
}

}  // namespace

std::shared_ptr<TlsContext> server_context(const Authority& authority, const std::string& host) {
  auto tls = std::make_shared<TlsContext>(TlsContext{asio::ssl::context(asio::ssl::context::tlsv13_server)});
  SSL_CTX_set_num_tickets(tls->context.native_handle(), 0);
  authority.equip_server(tls->context.native_handle(), host);
  return tls;
}

struct Channel::State {
  explicit State(asio::io_context& context) : socket(context), resolver(context), timer(context) {}

  void close() {
    error_code ignored;
    resolver.cancel();
    timer.cancel();
    std::ignore = socket.close(ignored);
  }

  void shake_hands(std::shared_ptr<TlsContext> context, asio::ssl::stream_base::handshake_type side,
                   const std::string& host, Done done) {
    error_code ignored;
    std::ignore = socket.set_option(asio::ip::tcp::no_delay(true), ignored);
    tls = std::move(context);
    if (!tls) {
      done({});
      return;
    }
    SSL* native = secured.emplace(socket, tls->context).native_handle();
    if (!host.empty() && tls->fingerprint.empty()) {
      SSL_set1_host(native, host.c_str());
      SSL_set_tlsext_host_name(native, host.c_str());
    }
    secured->async_handshake(side, std::move(done));
  }

  /// The far side of a tunnel is silent until it is greeted, so nothing beyond the proxy's answer is read.
  void open_tunnel(std::string request, const Done& done) {
    constexpr std::size_t longest_answer = 16384;
    tunnel_request = std::move(request);
    const auto answered = [this, done](error_code error, std::size_t /*bytes*/) {
      const Strings words = split(tunnel_answer.substr(0, tunnel_answer.find('\r')), ' ');
      const bool is_open = words.size() > 1 && words[1].starts_with('2');
      if (!error && !is_open) refusal = "it answered " + printable_line(join(words, " "));
      done(error || is_open ? error : asio::error::connection_refused);
    };
    asio::async_write(socket, asio::buffer(tunnel_request), [this, answered](error_code error, std::size_t bytes) {
      if (error) return answered(error, bytes);
      asio::async_read_until(socket, asio::dynamic_buffer(tunnel_answer, longest_answer), "\r\n\r\n", answered);
    });
  }

  Socket socket;
  asio::ip::tcp::resolver resolver;
  asio::steady_timer timer;
  std::shared_ptr<TlsContext> tls;
  std::optional<asio::ssl::stream<Socket&>> secured;
  bool timed_out = false;
  bool resolved = false;
  std::string tunnel_request;
  std::string tunnel_answer;
  std::string refusal;  ///< A proxy's.
};

Channel::Channel(asio::io_context& context) : state_(std::make_shared<State>(context)) {}

Channel::Socket& Channel::socket() { return state_->socket; }

void Channel::async_dial(const Endpoint& endpoint, Done done) {
  const auto reached = [state = state_, endpoint, done](error_code error) {
    if (error) {
      done(error);
      return;
    }
    state->shake_hands(endpoint.tls ? client_context(endpoint) : nullptr, asio::ssl::stream_base::client,
                       endpoint.address.host, done);
  };
  const auto connected = [state = state_, endpoint, reached](error_code error,
                                                             const asio::ip::tcp::endpoint& /*peer*/) {
    if (error || !endpoint.proxy) return reached(error);
    state->open_tunnel(endpoint.proxy->request_for(endpoint.address), reached);
  };
  const Address& first = endpoint.proxy ? endpoint.proxy->address : endpoint.address;
  state_->resolver.async_resolve(
      first.host, std::to_string(first.port),
      [state = state_, connected, done = std::move(done)](error_code error, const auto& addresses) {
        if (error) {
          done(error);
        } else {
          state->resolved = true;
          asio::async_connect(state->socket, addresses, connected);
        }
      });
}

void Channel::async_greet_client(std::shared_ptr<TlsContext> tls, Done done) {
  state_->shake_hands(std::move(tls), asio::ssl::stream_base::server, {}, std::move(done));
}

void Channel::expire_after(Seconds limit) {
  state_->timer.cancel();
  if (limit == never) return;
  state_->timer.expires_after(std::chrono::milliseconds(static_cast<std::int64_t>(limit * 1000)));
  state_->timer.async_wait([weak = std::weak_ptr(state_)](error_code error) {
    const std::shared_ptr<State> state = weak.lock();
    if (error || !state) return;
    state->timed_out = true;
    state->close();
  });
}

bool Channel::timed_out() const { return state_->timed_out; }

DialStep Channel::step() const {
  if (!state_->resolved) return DialStep::name;
  if (!state_->secured) return DialStep::port;
  return SSL_get_verify_result(state_->secured->native_handle()) == X509_V_OK ? DialStep::tls : DialStep::certificate;
}

void Channel::close() { state_->close(); }

Error Channel::failure(const Endpoint& endpoint, error_code error) const {
  const std::string where = endpoint.address.text();
  const std::string cause = state_->timed_out ? "no answer in time" : error.message();
  if (endpoint.proxy && !state_->secured) {
    return Error(fmt::format("cannot reach {} through the proxy {}: {}", where, endpoint.proxy->address.text(),
                             state_->refusal.empty() ? cause : state_->refusal),
                 fmt::format("correct HTTPS_PROXY, or add {} to NO_PROXY", endpoint.address.host));
  }
  if (endpoint.fingerprint.empty() && step() == DialStep::certificate) {
    const char* flaw = X509_verify_cert_error_string(SSL_get_verify_result(state_->secured->native_handle()));
    return Error(fmt::format("the certificate of {} is not trusted: {}", where, flaw),
                 "have it renewed, or add its authority to this machine's or to SSL_CERT_FILE");
  }
  if (endpoint.fingerprint.empty()) return Error(fmt::format("cannot reach {}: {}", where, cause));
  if (step() == DialStep::certificate) {
    return Error(fmt::format("the certificate of {} does not match the token's fingerprint", where),
                 "the token is from another controller, or something else answers at that address; get a new token",
                 ExitCode::bad_input);
  }
  return Error(fmt::format("cannot reach the controller at {}: {}", where, cause),
               "check that `muster controller` runs there and that its port is open; `muster doctor` finds the cause");
}

void Channel::read(asio::mutable_buffer buffer, Transferred done) {
  if (state_->secured) {
    state_->secured->async_read_some(buffer, std::move(done));
  } else {
    state_->socket.async_read_some(buffer, std::move(done));
  }
}

void Channel::write(const Pieces& pieces, Transferred done) {
  if (state_->secured) {
    state_->secured->async_write_some(pieces, std::move(done));
  } else {
    state_->socket.async_write_some(pieces, std::move(done));
  }
}

}  // namespace muster::net
