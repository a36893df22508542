#include "load/http/connection.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace muster::load {
namespace {

// Some servers close a connection after each response without saying so. A request that crosses such a close cannot be
// told from one that the server dropped, so a server that says nothing is watched this long before the first reuse.
constexpr Seconds probation_s = 0.02;

/// A little less than the time that the server gives in its Keep-Alive header.
Seconds longest_idle_time(const Response& response) {
  constexpr std::string_view key = "timeout=";
  for (const std::string& part : split(lower(response.header("keep-alive").value_or("")), ',')) {
    const std::string_view setting = trim(part);
    const Seconds limit_s = setting.starts_with(key) ? parse_number(setting.substr(key.size())).value_or(0) : 0;
    if (limit_s > 0) return limit_s - std::min(limit_s / 4, 1.0);
  }
  return never;
}

}  // namespace

Connection::Connection(Pool& pool, Origin& origin)
    : Timer(pool.client_.loop), pool_(pool), client_(pool.client_), origin_(origin) {}

void Connection::send(Exchange& exchange) {
  exchange.connection = this;
  if (protocol_ && !is_on_probation_) return transmit(exchange);
  unsent_ = &exchange;
  step_began_at_ = now();
  if (protocol_) return;
  if (origin_.addresses.empty())
    return close(origin_.proxy_target.empty() ? "the host's name was not found" : "the proxy's name was not found");
  address_ = origin_.next_address(step_began_at_);
  connect();
}

void Connection::transmit(Exchange& exchange) {
  cancel();
  exchange.was_sent = true;
  sent_of_request_ = 0;
  protocol_->send(exchange);
}

void Connection::connect() {
  int error = socket_.connect(origin_.addresses[address_], pool_.source_);
  if (error == 0) error = client_.loop.watch(socket_, *this);
  if (error != 0) connect_failed(error);
}

void Connection::connect_failed(int error) {
  origin_.address_failed(address_, now());
  if (++addresses_tried_ < origin_.addresses.size()) {
    address_ = (address_ + 1) % origin_.addresses.size();
    return connect();
  }
  const platform::Shortage shortage = platform::shortage_behind(error);
  if (shortage != platform::Shortage::none) return client_.ran_short(shortage);
  close((origin_.proxy_target.empty() ? "cannot connect: " : "cannot connect to the proxy: ") +
        platform::describe_socket_error(error));
}

void Connection::connected() {
  state_ = State::open;
  origin_.working = address_;
  client_.tallies.connect.record(now() - step_began_at_);
  if (origin_.proxy_target.empty() || !pool_.tunnels_to(origin_)) return start_tls();
  proxy_reply_.emplace();
  write(
      fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n{1}\r\n", origin_.proxy_target, unsent_->proxy_authorization));
}

void Connection::read_tunnel(std::string_view bytes) {
  const std::size_t end = end_of_head(proxy_reply_->append(bytes));
  if (end == 0 && proxy_reply_->size() < client_.received.size()) return;
  const std::string reply = *std::exchange(proxy_reply_, std::nullopt);
  const std::string status = reply.substr(reply.find(' ') + 1, 3);
  if (end == 0 || !status.starts_with('2'))
    return close("the proxy refused a tunnel with status " + printable_line(status));
  start_tls();
  if (protocol_ && end < reply.size()) protocol_->receive(std::string_view(reply).substr(end));
}

void Connection::start_tls() {
  if (!origin_.secure) return start_protocol();
  step_began_at_ = now();
  tls_ = std::make_unique<TlsSession>(client_.tls(), origin_.host, outgoing_, pool_.tickets_[&origin_]);
  if (pool_.use_ == Pool::Use::stream) tls_->offer_only_http1();
  decrypt({});
}

void Connection::start_protocol() {
  if (tls_) client_.tallies.tls.record(now() - step_began_at_);
  const bool wants_http2 = client_.version == HttpVersion::two && pool_.use_ == Pool::Use::requests;
  const bool http2 = tls_ ? tls_->chose_http2() : wants_http2;
  if (wants_http2 && !http2) return close("the server does not offer HTTP/2");
  protocol_ = http2 ? speak_http2(*this) : speak_http1(*this);
  transmit(*std::exchange(unsent_, nullptr));
  pool_.serve_waiting();
}

void Connection::ready(const platform::Readiness& readiness) {
  if (state_ == State::connecting) {
    if (const int error = readiness.closing ? socket_.take_error() : 0; error != 0) return connect_failed(error);
    connected();
  }
  is_ending_ = readiness.closing;
  if (readiness.readable) read(readiness.closing);
  if (readiness.writable) flush();
}

void Connection::read(bool to_the_end) {
  while (state_ == State::open) {
    const platform::Transfer got = socket_.receive(client_.received);
    if (got.ended) return closed_by_server("the server closed the connection");
    if (got.error != 0) return close("the connection broke: " + platform::describe_socket_error(got.error));
    if (got.bytes == 0) return;
    client_.tallies.traffic.bytes_received += got.bytes;
    const std::string_view bytes(client_.received.data(), got.bytes);
    if (tls_) {
      decrypt(bytes);
    } else if (proxy_reply_) {
      read_tunnel(bytes);
    } else {
      protocol_->receive(bytes);
    }
    // A short read has emptied the socket, which saves asking again.
    if (got.bytes < client_.received.size() && !to_the_end) return;
  }
}

void Connection::decrypt(std::string_view bytes) {
  tls_->feed(bytes);
  if (tls_->state() == TlsSession::State::handshaking) {
    tls_->shake_hands();
    if (tls_->state() == TlsSession::State::open) start_protocol();
  }
  while (state_ == State::open) {
    const std::string_view plain = tls_->read(client_.decrypted);
    if (plain.empty()) break;
    has_decrypted_ = true;
    protocol_->receive(plain);
  }
  flush();
  if (tls_->state() == TlsSession::State::ended) closed_by_server(tls_->problem());
  if (tls_->state() > TlsSession::State::ended)
    close(tls_->problem(), has_decrypted_ ? Closing::broken : Closing::refused);
}

std::size_t Connection::send_some(std::string_view bytes) {
  // An error shows again as the socket's end, after whatever the server had time to answer.
  const platform::Transfer sent = socket_.send(bytes);
  was_reset_ |= sent.error != 0 && sent_of_request_ > 0;
  sent_of_request_ += sent.bytes;
  client_.tallies.traffic.bytes_sent += sent.bytes;
  return sent.bytes;
}

void Connection::write(std::string_view bytes) {
  if (state_ != State::open) return;
  if (tls_) {
    tls_->write(bytes);
    return flush();
  }
  if (outgoing_.empty()) bytes.remove_prefix(send_some(bytes));
  if (!bytes.empty()) outgoing_.append(bytes);
}

void Connection::flush() {
  if (state_ != State::open || outgoing_.empty()) return;
  flushed_ += send_some(std::string_view(outgoing_).substr(flushed_));
  if (flushed_ < outgoing_.size()) return;
  flushed_ = 0;
  outgoing_.clear();
  if (outgoing_.capacity() > client_.decrypted.size()) outgoing_.shrink_to_fit();
}

void Connection::deliver(Exchange& exchange) {
  exchange.connection = nullptr;
  pool_.serve_waiting();
  exchange.answered();
}

void Connection::fail(Exchange& exchange, const std::string& cause, Exchange::Retry retry) {
  exchange.connection = nullptr;
  exchange.failed(cause, retry);
  pool_.serve_waiting();
}

void Connection::abandon(Exchange& exchange) {
  exchange.connection = nullptr;
  if (unsent_ != &exchange) return protocol_->abandon(exchange);
  if (state_ == State::connecting) origin_.address_failed(address_, now());
  unsent_ = nullptr;
  close();
}

void Connection::keep_alive(const Response& response) {
  if (!std::exchange(is_kept_alive_, true)) {
    longest_idle_s_ = longest_idle_time(response);
    origin_.keeps_connections |= contains(lower(response.header("connection").value_or("")), "keep-alive");
    is_on_probation_ = !origin_.keeps_connections;
  }
  if (is_on_probation_) return set(now() + probation_s);
  close_when_idle();
}

void Connection::close_when_idle() {
  if (longest_idle_s_ != never) set(now() + longest_idle_s_);
}

void Connection::expired() {
  if (!std::exchange(is_on_probation_, false)) return close();
  origin_.keeps_connections = true;
  if (unsent_ == nullptr) return close_when_idle();
  unsent_->held_back(now() - step_began_at_);
  transmit(*std::exchange(unsent_, nullptr));
}

/// A server may close an idle connection just as a request sets out on it, or may drop a request that it has read.
/// Only an orderly close that acknowledges none of the request proves the first. A reset proves nothing.
void Connection::closed_by_server(const std::string& cause) {
  if (was_reset_) return close(cause);
  close(cause, socket_.unacknowledged_bytes() >= sent_of_request_ ? Closing::unread : Closing::orderly);
}

void Connection::close(const std::string& cause, Closing how) {
  if (std::exchange(state_, State::closed) == State::closed) return;
  cancel();
  socket_.close();
  pool_.remove(*this);
  if (Exchange* exchange = std::exchange(unsent_, nullptr)) {
    if (is_on_probation_) exchange->held_back(now() - step_began_at_);
    fail(*exchange, cause, is_on_probation_ ? Exchange::Retry::yes : Exchange::Retry::no);
  }
  if (protocol_) protocol_->closed(cause, how);
  pool_.serve_waiting();
}

}  // namespace muster::load
