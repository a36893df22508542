#include "net/client.h"

#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>
#include <boost/beast/http/write.hpp>
#include <optional>

#include "net/channel.h"

namespace muster::net {
namespace {

namespace http = boost::beast::http;

constexpr std::chrono::seconds silence_before_doubt{2};

// Shorter than a server keeps an idle connection, so that a request is never sent into one that is closing.
constexpr Seconds longest_idle_s = 20;

class HttpClient final : public Transport {
 public:
  HttpClient(Endpoint endpoint, Patience patience) : endpoint_(std::move(endpoint)), patience_(std::move(patience)) {}

  Response send(Request request) override {
    deadline_ = steady_now() + patience_.in_all_s;
    if (!channel_ || steady_now() - last_used_ > longest_idle_s) {
      buffer_.clear();
      dialled_ = false;
      Channel& fresh = channel_.emplace(context_);
      await(patience_.dial_s, [&](const auto& done) { fresh.async_dial(endpoint_, done); });
    }
    dialled_ = true;
    Channel& channel = *channel_;
    http::request<http::string_body> message(http::string_to_verb(request.method), request.target, 11);
    message.set(http::field::host, endpoint_.address.text());
    if (!endpoint_.secret.empty()) message.set(http::field::authorization, "Bearer " + endpoint_.secret);
    if (!request.body.empty()) message.set(http::field::content_type, std::string(request.content_type));
    message.body() = std::move(request.body);
    message.prepare_payload();
    http::request_serializer<http::string_body> serializer(message);
    while (!serializer.is_done()) {
      await(patience_.silence_s, [&](const auto& done) { http::async_write_some(channel, serializer, done); });
    }

    http::response_parser<http::string_body> parser;
    parser.body_limit(most_message_bytes);
    while (!parser.is_done()) {
      await(patience_.silence_s, [&](const auto& done) { http::async_read_some(channel, buffer_, parser, done); });
    }
    last_used_ = steady_now();
    if (!parser.get().keep_alive()) channel_.reset();
    return {static_cast<int>(parser.get().result_int()), std::move(parser.get().body())};
  }

 private:
  template <class Start>
  void await(Seconds limit, Start start) {
    if (!channel_) return;
    Channel& channel = *channel_;
    error_code result;
    channel.expire_after(std::min(limit, deadline_ - steady_now()));
    start([&](error_code error, auto... /*bytes*/) {
      result = error;
      channel.expire_after(never);
    });
    context_.restart();
    while (patience_.is_futile && dialled_ && !context_.stopped()) {
      context_.run_for(silence_before_doubt);
      if (!context_.stopped() && patience_.is_futile()) channel.expire_after(0);
    }
    context_.run();
    if (!result) return;
    const Error error = channel.failure(endpoint_, result);
    channel_.reset();
    if (std::exchange(dialled_, false)) throw Interrupted(error);
    throw Error(error);
  }

  Endpoint endpoint_;
  Patience patience_;
  asio::io_context context_{1};
  std::optional<Channel> channel_;
  boost::beast::flat_buffer buffer_ = [] {
    boost::beast::flat_buffer buffer;
    buffer.reserve(std::size_t{64} * 1024);  // Beast reads only as much as there is room for.
    return buffer;
  }();
  bool dialled_ = false;
  Seconds last_used_ = 0;
  Seconds deadline_ = never;
};

}  // namespace

Url Url::parse(const std::string& text) {
  const bool tls = text.starts_with("https://");
  if (!tls && !text.starts_with("http://")) throw InputError("a url must start with http:// or https://");
  const std::size_t host = text.find("//") + 2;
  const std::size_t path = std::min(text.find('/', host), text.size());
  return {{.address = Address::parse(text.substr(host, path - host), tls ? 443 : 80), .tls = tls},
          path < text.size() ? text.substr(path) : "/"};
}

std::optional<DialFailure> try_dialling(const Endpoint& endpoint) {
  asio::io_context context(1);
  Channel channel(context);
  std::optional<DialFailure> failure;
  channel.expire_after(longest_dial_s);
  channel.async_dial(endpoint, [&](error_code error) {
    if (error) failure = {channel.step(), channel.timed_out(), error.message()};
    channel.close();
  });
  context.run();
  return failure;
}

std::unique_ptr<Transport> http_client(Endpoint endpoint, Patience patience) {
  return std::make_unique<HttpClient>(std::move(endpoint), std::move(patience));
}

}  // namespace muster::net
