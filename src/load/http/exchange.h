#pragma once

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
  for (std::size_t end = lines.find("\r\n"); end != std::string_view::npos && end > 0; end = lines.find("\r\n")) {
    const std::size_t colon = lines.find(':');
    if (colon + 2 <= end) visit(lines.substr(0, colon), lines.substr(colon + 2, end - colon - 2));
    lines.remove_prefix(end + 2);
  }
}

struct Response {
  static constexpr std::size_t most_kept_bytes = std::size_t{64} << 20U;

  unsigned status = 0;
  std::string headers;  ///< As "Name: value\r\n" lines.
  std::string body;
  std::size_t size = 0;  ///< Of the body as it was sent, whether or not it is kept.
  bool keeps_body = false;
  bool sets_cookies = false;

  void clear();
  void drop_body();
  void add_header(std::string_view name, std::string_view value);
  void add_body(std::string_view bytes);
  std::optional<std::string_view> header(std::string_view name) const;

  /// Undoes the body's Content-Encoding. Returns what is wrong, or nothing.
  std::string decode();
};

/// One request on its way, and its response.
class Exchange {
 public:
  enum class Retry : std::uint8_t { no, if_harmless, yes };

  virtual ~Exchange() = default;

  virtual void answered() = 0;

  /// Must not act at once: the caller may be in the middle of sending it.
  virtual void failed(std::string cause, Retry retry) = 0;

  Origin* origin = nullptr;
  std::string message;  ///< As HTTP/1.1 sends it.
  std::size_t head_size = 0;
  Response response;
  Connection* connection = nullptr;
};

}  // namespace muster::load
