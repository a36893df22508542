#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <limits>
#include <optional>
#include <utility>

#include "load/http/body_reader.h"
#include "load/http/connection.h"

namespace muster::load {
namespace {

namespace http = boost::beast::http;
using boost::beast::error_code;
using Text = boost::beast::string_view;

constexpr std::uint32_t most_head_bytes = 256 * 1024;

class HeadParser final : public http::basic_parser<false> {
 public:
  explicit HeadParser(Exchange& exchange) : response_(exchange.response) {
    response_.clear();
    header_limit(most_head_bytes);
    body_limit(std::numeric_limits<std::uint64_t>::max());
    skip(exchange.message.starts_with("HEAD "));
  }

  BodyReader body() const {
    if (is_done() || response_.status == 204 || response_.status == 304) return BodyReader::of_length(0);
    if (chunked()) return BodyReader::chunked();
    return content_length() ? BodyReader::of_length(*content_length()) : BodyReader::until_close();
  }

 private:
  void on_response_impl(int status, Text, int, error_code&) override { response_.status = status; }
  void on_field_impl(http::field, Text name, Text value, error_code&) override { response_.add_header(name, value); }
  std::size_t on_body_impl(Text, error_code&) override { return 0; }
  std::size_t on_chunk_body_impl(std::uint64_t, Text, error_code&) override { return 0; }
  void on_request_impl(http::verb, Text, Text, int, error_code&) override {}
  void on_header_impl(error_code&) override {}
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, Text, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  Response& response_;
};

/// A head that curl accepts, as Beast wants it: with a reason phrase, CRLF, and only lines that are fields.
std::string repaired_head(std::string_view head) {
  const Strings lines = split(head, '\n');
  const std::string_view first = trim(lines.front());
  const std::size_t space = std::min(first.find(' '), first.size());
  const std::string_view status = trim(first.substr(space));
  std::string out =
      std::string(first.substr(0, space)) + " " + std::string(status.substr(0, status.find_first_of(" \t"))) + " -\r\n";
  // Chunks override a length, where Beast refuses a head that has both.
  const bool is_chunked = std::ranges::any_of(lines, [](const std::string& line) {
    return lower(line).starts_with("transfer-encoding") && contains(lower(line), "chunked");
  });
  for (auto line = lines.begin() + 1; line != lines.end(); ++line) {
    std::string field = *line;
    std::erase_if(field, [](unsigned char c) { return (c < ' ' && c != '\t') || c == 0x7F; });
    const std::size_t colon = field.find(':');
    const std::string_view name = trim(std::string_view(field).substr(0, colon));
    if (field.starts_with(' ') || field.starts_with('\t')) {
      out.insert(out.size() - 2, field);
    } else if (colon != std::string::npos && is_token(name) && !(is_chunked && lower(name) == "content-length")) {
      out.append(name).append(field, colon).append("\r\n");
    }
  }
  return out + "\r\n";
}

class Http1 final : public Protocol {
 public:
  explicit Http1(Connection& connection) : connection_(connection) {}

  bool has_room() const override { return exchange_ == nullptr && sink_ == nullptr; }
  bool is_idle() const override { return has_room(); }

  void send(Exchange& exchange) override {
    exchange_ = &exchange;
    heard_ = false;
    body_.reset();
    connection_.write(exchange.message);
  }

  void receive(std::string_view bytes) override {
    if (sink_ != nullptr) return pass_on(bytes);
    if (exchange_ == nullptr) return connection_.close();
    const bool is_first = !std::exchange(heard_, true);
    std::string joined;
    if (!unparsed_.empty()) bytes = joined = std::move(std::exchange(unparsed_, {}).append(bytes));
    while (!body_ && read_head(bytes)) continue;
    if (exchange_ == nullptr) return;
    if (body_ && exchange_->sink != nullptr && exchange_->sink->accepts(exchange_->response)) return open_stream(bytes);
    while (body_ && !bytes.empty() && !body_->is_done()) {
      exchange_->response.add_body(body_->take(bytes));
      if (body_->is_broken()) return connection_.close("the response is not HTTP: bad chunk");
    }
    if (!body_ || !body_->is_done()) {
      if (is_first) exchange_->first_byte_at = connection_.now();
      return;
    }
    Exchange& exchange = *std::exchange(exchange_, nullptr);
    reused_ = true;
    if (bytes.empty() && keeps_alive_) {
      connection_.keep_alive(exchange.response);
    } else {
      connection_.close();
    }
    connection_.deliver(exchange);
  }

  void abandon(Exchange& /*exchange*/) override {
    exchange_ = nullptr;
    connection_.close();
  }

  void closed(const std::string& cause, Closing how) override {
    if (sink_ != nullptr) std::exchange(sink_, nullptr)->closed(cause);
    if (exchange_ == nullptr) return;
    Exchange& exchange = *std::exchange(exchange_, nullptr);
    if (how != Closing::broken && body_ && body_->ends_at_close()) return connection_.deliver(exchange);
    exchange.was_sent = heard_ || (how != Closing::unread && how != Closing::refused);
    connection_.fail(exchange, cause,
                     reused_ && !exchange.was_sent ? Exchange::Retry::if_harmless : Exchange::Retry::no);
  }

 private:
  /// The size of the whole head that `bytes` start with, or 0.
  std::size_t parse(std::string_view bytes, error_code& error) {
    HeadParser parser(*exchange_);
    const std::size_t size = parser.put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    if (error || !parser.is_header_done()) return 0;
    const unsigned status = exchange_->response.status;
    keeps_alive_ = parser.keep_alive();
    if (status >= 200) body_ = parser.body();
    if (status == 101) body_ = exchange_->sink != nullptr ? BodyReader::until_close() : BodyReader::of_length(0);
    return size;
  }

  /// False if it must wait for more, or has closed the connection.
  bool read_head(std::string_view& bytes) {
    if (bytes.empty()) return false;
    error_code error;
    std::size_t size = parse(bytes, error);
    if (size == 0) {
      const std::size_t end = end_of_head(bytes);
      if (end == 0 && bytes.size() <= most_head_bytes && std::string_view("HTTP/").starts_with(bytes.substr(0, 5))) {
        unparsed_ = bytes;
        return false;
      }
      if (end > 0 && parse(repaired_head(bytes.substr(0, end)), error) > 0) size = end;
    }
    if (size == 0)
      connection_.close("the response is not HTTP: " +
                        (error == http::error::need_more ? "no status line" : error.message()));
    bytes.remove_prefix(size);
    return size > 0;
  }

  void open_stream(std::string_view bytes) {
    Exchange& exchange = *std::exchange(exchange_, nullptr);
    sink_ = exchange.sink;
    sink_->opened(connection_);
    pass_on(bytes);
    connection_.deliver(exchange);
  }

  void pass_on(std::string_view bytes) {
    while (sink_ != nullptr && !bytes.empty() && !body_->is_done() && !body_->is_broken())
      sink_->receive(body_->take(bytes));
    if (body_->is_done() || body_->is_broken()) connection_.close("the server ended the stream");
  }

  Connection& connection_;
  Exchange* exchange_ = nullptr;
  StreamSink* sink_ = nullptr;
  std::optional<BodyReader> body_;  ///< Once the head has been read.
  std::string unparsed_;
  bool keeps_alive_ = false;
  bool heard_ = false;
  bool reused_ = false;
};

}  // namespace

std::unique_ptr<Protocol> speak_http1(Connection& connection) { return std::make_unique<Http1>(connection); }

}  // namespace muster::load
