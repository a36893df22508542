#include "load/http/connection.h"

#include <utility>

namespace muster::load {

Connection::Connection(Pool& pool, Origin& origin)
    : pool_(pool), client_(pool.client_), origin_(origin), address_(origin.preferred) {}

void Connection::send(Exchange& exchange) {
  exchange.connection = this;
  if (protocol_) return protocol_->send(exchange);
  first_ = &exchange;
  if (origin_.addresses.empty()) return close("the host's name was not found");
  connect();
}

void Connection::connect() {
  int error = socket_.connect(origin_.addresses[address_], pool_.source_);
  if (error == 0) error = client_.loop.watch(socket_, *this);
  if (error != 0) connect_failed(error);
}

void Connection::connect_failed(int error) {
  if (++addresses_tried_ < origin_.addresses.size()) {
    address_ = (address_ + 1) % origin_.addresses.size();
    return connect();
  }
  const platform::Shortage shortage = platform::shortage_behind(error);
  if (shortage != platform::Shortage::none) return client_.ran_short(shortage);
  close("cannot connect: " + platform::describe_socket_error(error));
}

void Connection::connected() {
  state_ = State::open;
  origin_.preferred = address_;
  if (!origin_.secure) return start_protocol();
  tls_ = std::make_unique<TlsSession>(client_.tls(), origin_.host, outgoing_);
  decrypt({});
}

void Connection::start_protocol() {
  const bool wants_http2 = client_.version == HttpVersion::two;
  const bool http2 = tls_ ? tls_->chose_http2() : wants_http2;
  if (wants_http2 && !http2) return close("the server does not offer HTTP/2");
  protocol_ = http2 ? speak_http2(*this) : speak_http1(*this);
  protocol_->send(*std::exchange(first_, nullptr));
  pool_.serve_waiting();
}

void Connection::ready(const platform::Readiness& readiness) {
  if (state_ == State::connecting) {
    if (const int error = readiness.closing ? socket_.connect_error() : 0; error != 0) return connect_failed(error);
    connected();
  }
  if (readiness.readable) read(readiness.closing);
  if (readiness.writable) flush();
}

void Connection::read(bool to_the_end) {
  while (state_ == State::open) {
    const platform::Transfer got = socket_.receive(client_.received);
    if (got.ended) return close("the server closed the connection", true);
    if (got.error != 0) return close("the connection broke: " + platform::describe_socket_error(got.error));
    if (got.bytes == 0) return;
    client_.traffic.bytes_received += got.bytes;
    const std::string_view bytes(client_.received.data(), got.bytes);
    if (tls_) {
      decrypt(bytes);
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
    protocol_->receive(plain);
  }
  flush();
  if (tls_->state() >= TlsSession::State::ended) close(tls_->problem(), tls_->state() == TlsSession::State::ended);
}

std::size_t Connection::send_some(std::string_view bytes) {
  // An error shows again as the socket's end, after whatever the server had time to answer.
  const std::size_t sent = socket_.send(bytes).bytes;
  client_.traffic.bytes_sent += sent;
  return sent;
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
  if (protocol_) return protocol_->abandon(exchange);
  first_ = nullptr;
  close();
}

void Connection::close(const std::string& cause, bool orderly) {
  if (std::exchange(state_, State::closed) == State::closed) return;
  socket_.close();
  pool_.remove(*this);
  if (first_ != nullptr) fail(*std::exchange(first_, nullptr), cause, Exchange::Retry::no);
  if (protocol_) protocol_->closed(cause, orderly);
  pool_.serve_waiting();
}

}  // namespace muster::load
