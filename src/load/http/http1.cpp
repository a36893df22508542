#include <boost/beast/http/basic_parser.hpp>
#include <utility>

#include "load/http/connection.h"

namespace muster::load {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::uint32_t most_header_bytes = 256 * 1024;

class Parser final : public http::basic_parser<false> {
 public:
  explicit Parser(Exchange& exchange) : response_(exchange.response) {
    response_.clear();
    eager(true);
    header_limit(most_header_bytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
    skip(exchange.message.starts_with("HEAD "));
  }

 private:
  void on_response_impl(int status, Text, int, error_code&) override { response_.status = status; }
  void on_field_impl(http::field, Text name, Text value, error_code&) override { response_.add_header(name, value); }
  std::size_t on_body_impl(Text bytes, error_code&) override {
    response_.add_body(bytes);
    return bytes.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, Text bytes, error_code& error) override {
    return on_body_impl(bytes, error);
  }
  void on_request_impl(http::verb, Text, Text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Response& response_;
};

class Http1 final : public Protocol {
 public:
  explicit Http1(Connection& connection) : connection_(connection) {}

  bool has_room() const override { return exchange_ == nullptr; }
  bool is_idle() const override { return exchange_ == nullptr; }

  void send(Exchange& exchange) override {
    exchange_ = &exchange;
    heard_ = false;
    parser_.emplace(exchange);
    connection_.write(exchange.message);
  }

  void receive(std::string_view bytes) override {
    if (exchange_ == nullptr) return connection_.close();
    heard_ = true;
    if (!unparsed_.empty()) bytes = unparsed_.append(bytes);
    while (!bytes.empty() && !parser_->is_done()) {
      error_code error;
      bytes.remove_prefix(parser_->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error));
      if (error == http::error::need_more) break;
      if (error) return connection_.close("the response is not HTTP: " + error.message());
      if (parser_->is_done() && is_interim(exchange_->response.status)) parser_.emplace(*exchange_);
    }
    if (bytes.size() > most_header_bytes) return connection_.close("the response is not HTTP: a line never ends");
    const bool surplus = !bytes.empty();
    if (surplus || !unparsed_.empty()) unparsed_ = std::string(bytes);
    if (!parser_->is_done()) return;
    Exchange& exchange = *std::exchange(exchange_, nullptr);
    reused_ = true;
    if (surplus || !parser_->keep_alive()) connection_.close();
    connection_.deliver(exchange);
  }

  void abandon(Exchange& /*exchange*/) override {
    exchange_ = nullptr;
    connection_.close();
  }

  void closed(const std::string& cause, bool orderly) override {
    if (exchange_ == nullptr) return;
    Exchange& exchange = *std::exchange(exchange_, nullptr);
    if (orderly && parser_->is_header_done() && parser_->need_eof() && !parser_->chunked() &&
        !parser_->content_length()) {
      return connection_.deliver(exchange);
    }
    // A server may close an idle connection just as a request sets out on it.
    connection_.fail(exchange, cause, reused_ && !heard_ ? Exchange::Retry::if_harmless : Exchange::Retry::no);
  }

 private:
  static bool is_interim(unsigned status) { return status < 200 && status != 101; }

  Connection& connection_;
  Exchange* exchange_ = nullptr;
  std::optional<Parser> parser_;
  std::string unparsed_;
  bool heard_ = false;
  bool reused_ = false;
};

}  // namespace

std::unique_ptr<Protocol> speak_http1(Connection& connection) { return std::make_unique<Http1>(connection); }

}  // namespace muster::load
