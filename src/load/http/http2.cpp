#include <nghttp2/nghttp2.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <utility>

#include "load/http/connection.h"

namespace muster::load {
namespace {

constexpr std::int32_t window_bytes = 1 << 24;
constexpr std::size_t most_header_bytes = std::size_t{256} * 1024;

std::string_view text_of(const std::uint8_t* bytes, std::size_t size) {
  return {reinterpret_cast<const char*>(bytes), size};
}

nghttp2_nv pair_of(std::string_view name, std::string_view value) {
  const auto bytes = [](std::string_view text) {
    return reinterpret_cast<std::uint8_t*>(const_cast<char*>(text.data()));
  };
  return {bytes(name), bytes(value), name.size(), value.size(), NGHTTP2_NV_FLAG_NONE};
}

/// The HTTP/2 form of a request's head. nghttp2 copies the texts and puts names in lower case.
std::vector<nghttp2_nv> pairs_of(const Exchange& exchange) {
  const std::string_view head = std::string_view(exchange.message).substr(0, exchange.head_size);
  const std::size_t target = head.find(' ') + 1;
  std::vector<nghttp2_nv> pairs{pair_of(":method", head.substr(0, target - 1)),
                                pair_of(":path", head.substr(target, head.find(' ', target) - target)),
                                pair_of(":scheme", exchange.origin->secure ? "https" : "http")};
  for_each_header(head.substr(head.find('\n') + 1), [&](std::string_view name, std::string_view value) {
    const auto is = [&](std::string_view other) { return equal_ignoring_case(name, other); };
    if (is("host")) {
      pairs.insert(pairs.begin(), pair_of(":authority", value));
    } else if (!is("connection") && !is("keep-alive") && !is("proxy-connection") && !is("upgrade")) {
      pairs.push_back(pair_of(name, value));
    }
  });
  return pairs;
}

class Http2 final : public Protocol {
 public:
  explicit Http2(Connection& connection) : connection_(connection) {
    nghttp2_session_callbacks* callbacks = nullptr;
    if (nghttp2_session_callbacks_new(&callbacks) != 0) throw std::bad_alloc();
    nghttp2_session_callbacks_set_on_header_callback(callbacks, on_header);
    nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, on_data);
    nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, on_frame);
    nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, on_close);
    const int error = nghttp2_session_client_new(&session_, callbacks, this);
    nghttp2_session_callbacks_del(callbacks);
    if (error != 0) throw std::bad_alloc();
    const std::array<nghttp2_settings_entry, 2> settings{
        {{NGHTTP2_SETTINGS_ENABLE_PUSH, 0}, {NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, window_bytes}}};
    nghttp2_submit_settings(session_, NGHTTP2_FLAG_NONE, settings.data(), settings.size());
    nghttp2_session_set_local_window_size(session_, NGHTTP2_FLAG_NONE, 0, window_bytes);
  }
  Http2(const Http2&) = delete;
  Http2& operator=(const Http2&) = delete;
  ~Http2() override { nghttp2_session_del(session_); }

  bool has_room() const override {
    return nghttp2_session_check_request_allowed(session_) != 0 &&
           streams_.size() < nghttp2_session_get_remote_settings(session_, NGHTTP2_SETTINGS_MAX_CONCURRENT_STREAMS);
  }
  bool is_idle() const override { return streams_.empty(); }

  void send(Exchange& exchange) override {
    exchange.response.clear();
    const std::vector<nghttp2_nv> pairs = pairs_of(exchange);
    const std::string_view body = std::string_view(exchange.message).substr(exchange.head_size);
    const nghttp2_data_provider provider{.read_callback = give_body};
    const std::int32_t id = nghttp2_submit_request(session_, nullptr, pairs.data(), pairs.size(),
                                                   body.empty() ? nullptr : &provider, nullptr);
    if (id < 0) return connection_.fail(exchange, nghttp2_strerror(id), Exchange::Retry::yes);
    streams_[id] = {.exchange = &exchange, .unsent = body};
    flush();
  }

  void receive(std::string_view bytes) override {
    const ssize_t result =
        nghttp2_session_mem_recv(session_, reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
    flush();
    settle_ended();
    if (result < 0) {
      connection_.close(std::string("HTTP/2 failed: ") + nghttp2_strerror(static_cast<int>(result)));
    } else if (nghttp2_session_want_read(session_) == 0) {
      connection_.close("the server ended the HTTP/2 session, or does not speak HTTP/2");
    }
  }

  void abandon(Exchange& exchange) override {
    const auto found = std::ranges::find(streams_, &exchange, [](const auto& entry) { return entry.second.exchange; });
    nghttp2_submit_rst_stream(session_, NGHTTP2_FLAG_NONE, found->first, NGHTTP2_CANCEL);
    streams_.erase(found);
    flush();
  }

  /// A server that closes an idle connection first refuses the streams that it has not taken.
  void closed(const std::string& cause, Closing how) override {
    for (const auto& [id, stream] : std::exchange(streams_, {})) {
      stream.exchange->was_sent = how != Closing::refused;
      connection_.fail(*stream.exchange, cause, Exchange::Retry::no);
    }
  }

 private:
  struct Stream {
    Exchange* exchange = nullptr;
    std::string_view unsent;
    bool complete = false;
  };

  static Stream* stream_of(void* self, std::int32_t id) {
    auto& streams = static_cast<Http2*>(self)->streams_;
    const auto found = streams.find(id);
    return found == streams.end() ? nullptr : &found->second;
  }

  static int on_header(nghttp2_session*, const nghttp2_frame* frame, const std::uint8_t* name, std::size_t name_size,
                       const std::uint8_t* value, std::size_t value_size, std::uint8_t, void* self) {
    const Stream* stream = stream_of(self, frame->hd.stream_id);
    if (stream == nullptr) return 0;
    Response& response = stream->exchange->response;
    const std::string_view text = text_of(value, value_size);
    if (text_of(name, name_size) == ":status") {
      response.clear();
      std::from_chars(text.begin(), text.end(), response.status);
      if ((frame->hd.flags & NGHTTP2_FLAG_END_STREAM) == 0)
        stream->exchange->first_byte_at = static_cast<Http2*>(self)->connection_.now();
    } else {
      response.add_header(text_of(name, name_size), text);
    }
    return response.headers.size() > most_header_bytes ? NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE : 0;
  }

  static int on_data(nghttp2_session*, std::uint8_t, std::int32_t id, const std::uint8_t* bytes, std::size_t size,
                     void* self) {
    if (const Stream* stream = stream_of(self, id)) stream->exchange->response.add_body(text_of(bytes, size));
    return 0;
  }

  static int on_frame(nghttp2_session*, const nghttp2_frame* frame, void* self) {
    Stream* stream = stream_of(self, frame->hd.stream_id);
    if (stream != nullptr && (frame->hd.flags & NGHTTP2_FLAG_END_STREAM) != 0) stream->complete = true;
    return 0;
  }

  static int on_close(nghttp2_session*, std::int32_t id, std::uint32_t error, void* self) {
    static_cast<Http2*>(self)->ended_.emplace_back(id, error);
    return 0;
  }

  static ssize_t give_body(nghttp2_session*, std::int32_t id, std::uint8_t* into, std::size_t most,
                           std::uint32_t* flags, nghttp2_data_source*, void* self) {
    Stream* stream = stream_of(self, id);
    if (stream == nullptr) return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
    const std::size_t count = stream->unsent.copy(reinterpret_cast<char*>(into), most);
    stream->unsent.remove_prefix(count);
    if (stream->unsent.empty()) *flags |= NGHTTP2_DATA_FLAG_EOF;
    return static_cast<ssize_t>(count);
  }

  void flush() {
    std::string frames;
    const std::uint8_t* bytes = nullptr;
    for (ssize_t size = 0; (size = nghttp2_session_mem_send(session_, &bytes)) > 0;) frames += text_of(bytes, size);
    if (!frames.empty()) connection_.write(frames);
  }

  /// Users act on a response by sending, which nghttp2 forbids inside its callbacks.
  void settle_ended() {
    for (const auto& [id, error] : std::exchange(ended_, {})) {
      const auto entry = streams_.extract(id);
      if (!entry) continue;

      if (entry.mapped().complete) {
        connection_.deliver(*entry.mapped().exchange);
      } else {
        connection_.fail(*entry.mapped().exchange,
                         std::string("the stream was reset: ") + nghttp2_http2_strerror(error),
                         error == NGHTTP2_REFUSED_STREAM ? Exchange::Retry::yes : Exchange::Retry::no);
      }
    }
  }

  Connection& connection_;
  nghttp2_session* session_ = nullptr;
  std::map<std::int32_t, Stream> streams_;
  std::vector<std::pair<std::int32_t, std::uint32_t>> ended_;
};

}  // namespace

std::unique_ptr<Protocol> speak_http2(Connection& connection) { return std::make_unique<Http2>(connection); }

}  // namespace muster::load
