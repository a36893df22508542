#include "net/websocket.h"

#include <boost/beast/core/buffers_to_string.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/websocket/stream.hpp>
#include <deque>
#include <future>

namespace muster::net {
namespace {

namespace beast = boost::beast;
namespace websocket = beast::websocket;

// Both ends hear something each second. The agent gives up first, so that it can dial again while its leases stand.
constexpr std::chrono::seconds agent_patience{5};
constexpr std::chrono::seconds controller_patience{30};
constexpr std::chrono::seconds longest_handshake{10};
constexpr std::size_t most_unsent_messages = 100'000;
constexpr std::size_t largest_idle_buffer = std::size_t{64} * 1024;

class SocketLink final : public Link, public std::enable_shared_from_this<SocketLink> {
 public:
  SocketLink(Channel channel, std::chrono::seconds patience) : socket_(std::move(channel)), patience_(patience) {
    socket_.set_option(websocket::stream_base::timeout{longest_handshake, websocket::stream_base::none(), false});
    socket_.binary(true);
    socket_.auto_fragment(false);
    socket_.read_message_max(most_message_bytes);
  }

  websocket::stream<Channel, false>& socket() { return socket_; }

  void start(Receiver receiver) override {
    on_loop([this, receiver = std::move(receiver)]() mutable {
      receiver_ = std::move(receiver);
      read();
    });
  }

  void send(std::string message) override {
    on_loop([this, message = std::move(message)]() mutable { enqueue(std::move(message)); });
  }

  void close() override {
    on_loop([this] { socket_.next_layer().close(); });
  }

 private:
  void on_loop(std::function<void()> task) {
    asio::post(socket_.get_executor(), [self = shared_from_this(), task = std::move(task)] { task(); });
  }

  void read() {
    socket_.next_layer().expire_after(static_cast<Seconds>(patience_.count()));
    socket_.async_read_some(buffer_, largest_idle_buffer, [self = shared_from_this()](error_code error, std::size_t) {
      if (error) {
        self->finish(error);
        return;
      }
      if (self->socket_.is_message_done()) self->deliver();
      self->read();
    });
  }

  void deliver() {
    receiver_.on_message(beast::buffers_to_string(buffer_.data()));
    buffer_.clear();
    if (buffer_.capacity() > largest_idle_buffer) buffer_.shrink_to_fit();
  }

  void finish(error_code error) {
    closed_ = true;
    const bool silent = socket_.next_layer().timed_out();
    socket_.next_layer().close();
    const bool ended = error == asio::error::eof || error == asio::error::operation_aborted ||
                       std::string_view(error.category().name()) == "asio.ssl.stream";
    std::string reason = ended ? "the connection closed" : error.message();
    if (silent) reason = "nothing was heard for " + std::to_string(patience_.count()) + "s";
    std::exchange(receiver_, {}).on_close(reason);
  }

  void enqueue(std::string message) {
    if (closed_) return;
    // The other end may keep talking and never read.
    if (unsent_bytes_ > most_message_bytes || unsent_.size() >= most_unsent_messages) {
      socket_.next_layer().close();
      return;
    }
    unsent_bytes_ += message.size();
    unsent_.push_back(std::move(message));
    if (unsent_.size() == 1) write();
  }

  void write() {
    socket_.async_write(asio::buffer(unsent_.front()), [self = shared_from_this()](error_code error, std::size_t) {
      if (error) {
        self->socket_.next_layer().close();
        return;
      }
      self->unsent_bytes_ -= self->unsent_.front().size();
      self->unsent_.pop_front();
      if (!self->unsent_.empty()) self->write();
    });
  }

  websocket::stream<Channel, false> socket_;
  std::chrono::seconds patience_;
  beast::flat_buffer buffer_;
  std::deque<std::string> unsent_;
  std::size_t unsent_bytes_ = 0;
  Receiver receiver_;
  bool closed_ = false;
};

}  // namespace

void accept_link(Channel channel, const HttpRequest& request, std::function<void(std::shared_ptr<Link>)> opened) {
  channel.expire_after(never);
  auto link = std::make_shared<SocketLink>(std::move(channel), controller_patience);
  link->socket().async_accept(request, [link, opened = std::move(opened)](error_code error) {
    if (!error) opened(link);
  });
}

std::shared_ptr<Link> dial_link(Loop& loop, const Endpoint& endpoint, const std::string& target, Seconds dial_s) {
  auto link = std::make_shared<SocketLink>(Channel(loop.context()), agent_patience);
  Channel& channel = link->socket().next_layer();
  link->socket().set_option(
      websocket::stream_base::decorator([secret = endpoint.secret](websocket::request_type& request) {
        request.set(beast::http::field::authorization, "Bearer " + secret);
      }));
  websocket::response_type response;
  const auto result = std::make_shared<std::promise<error_code>>();
  const auto finish = [result, link](error_code error) { result->set_value(error); };
  loop.post([&] {
    channel.expire_after(dial_s);
    channel.async_dial(endpoint, [&, finish](error_code error) {
      if (error) {
        finish(error);
      } else {
        link->socket().async_handshake(response, endpoint.address.text(), target, finish);
      }
    });
  });
  const error_code error = result->get_future().get();
  if (error == websocket::error::upgrade_declined)
    throw_refusal({static_cast<int>(response.result_int()), response.body()});
  if (error) throw channel.failure(endpoint, error);
  return link;
}

}  // namespace muster::net
