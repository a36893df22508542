#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace muster::load {

struct Origin;
class Connection;

/// Calls `visit` with the name and value of each "Name: value\r\n" line.
template <class Visit>
void for_each_header(std::string_view lines, Visit visit) {
  for (std::size_t end = lines.find('\r'); end != std::string_view::npos && end > 0; end = lines.find('\r')) {
    const std::size_t colon = lines.find(':');
    if (colon < end && colon + 2 <= end) visit(lines.substr(0, colon), lines.substr(colon + 2, end - colon - 2));
    lines.remove_prefix(std::min(end + 2, lines.size()));
  }
}

/// The size of the head that `bytes` start with, however its lines end, or 0 if it is not yet whole.
std::size_t end_of_head(std::string_view bytes);

/// Whether it can be a method, or the name of a header.
bool is_token(std::string_view word);

struct Response {
  static constexpr std::size_t most_kept_bytes = std::size_t{64} << 20U;

  unsigned status = 0;
  std::string headers;  ///< As "Name: value\r\n" lines.
  std::string body;
  std::size_t size = 0;  ///< Of the body as it was sent, whether or not it is kept.
  bool keeps_body = false;
  bool sets_cookies = false;
  bool is_decoded = false;

  void clear();
  void drop_body();
  void add_header(std::string_view name, std::string_view value);
  void add_body(std::string_view bytes);
  std::optional<std::string_view> header(std::string_view name) const;
};

/// Takes what follows the head of a response that opens a stream.
class StreamSink {
 public:
  virtual ~StreamSink() = default;
  virtual bool accepts(const Response& response) const = 0;
  virtual void opened(Connection& connection) = 0;
  virtual void receive(std::string_view bytes) = 0;
  virtual void closed(const std::string& cause) = 0;
};

/// One request on its way, and its response.
class Exchange {
 public:
  enum class Retry : std::uint8_t { no, if_harmless, yes };

  virtual ~Exchange() = default;

  virtual void answered() = 0;

  /// It has waited this long for the generator's own reasons, which is no part of its time.
  virtual void held_back(double time_s) = 0;

  /// Must not act at once: the caller may be in the middle of sending it.
  virtual void failed(std::string cause, Retry retry) = 0;

  Origin* origin = nullptr;
  std::string message;  ///< As HTTP/1.1 sends it.
  std::size_t head_size = 0;
  std::string proxy_authorization;  ///< A header line for the proxy, should a tunnel be opened for it.
  Response response;
  Connection* connection = nullptr;
  StreamSink* sink = nullptr;
  bool was_sent = false;                ///< A server may have it.
  std::optional<double> first_byte_at;  ///< Only if the response did not come all at once.
};

}  // namespace muster::load
