#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"

namespace muster::net {

/// The most that one request, reply or WebSocket message may hold.
inline constexpr std::size_t most_message_bytes = std::size_t{256} << 20;

inline constexpr std::string_view json_type = "application/json";
inline constexpr std::string_view binary_type = "application/x-protobuf";

struct Request {
  std::string method;
  std::string target;
  std::string body;
  std::string_view content_type = json_type;
  std::string secret;  ///< The bearer token.
  std::string peer;    ///< On a server, the client's IP address.

  // On a server, the headers that matter of a browser's request:
  std::string host;
  std::string origin;
  std::string cookies;
};

struct Header {
  std::string name;
  std::string value;
};

struct Response {
  int status = 200;
  std::string body;
  std::string_view content_type = json_type;
  std::vector<Header> headers;
};

/// A connection broke after it was made, so the request may or may not have been carried out.
class Interrupted : public Error {
 public:
  explicit Interrupted(const Error& cause) : Error(cause) {}
};

/// The server answered, and turned the request down.
class Refused : public Error {
 public:
  using Error::Error;
};

/// The controller is there, but cannot answer until its database does.
class Paused : public Refused {
 public:
  using Refused::Refused;
};

/// The controller did nothing, because it is not the one that leads.
class StandingBy : public Error {
 public:
  using Error::Error;
};

/// May be called from any thread, once.
using Respond = std::function<void(Response)>;

/// A way to ask a controller something, over the network or within this process. For one thread at a time.
class Transport {
 public:
  virtual ~Transport() = default;

  /// Throws Error when there is no answer.
  virtual Response send(Request request) = 0;

  /// The body of a successful reply. Throws the Error that any other reply describes.
  std::string call(std::string method, std::string target, std::string body = {},
                   std::string_view content_type = json_type);
};

/// `{"error": ..., "hint": ...}`.
Response error_response(int status, const std::string& message, const std::string& hint = {});

/// What `throw_refusal` turns into Paused and StandingBy.
Response paused_response();
Response standby_response();
bool is_from_standby(const Response& response);

[[noreturn]] void throw_refusal(const Response& response);

struct Address {
  std::string host;
  std::uint16_t port = 0;

  /// Reads "host:port", "[::1]:port" or "host". Throws InputError.
  static Address parse(std::string_view text, std::uint16_t default_port);
  std::string text() const;
};

/// One address or several, joined by commas. Throws InputError.
std::vector<Address> parse_addresses(std::string_view text, std::uint16_t default_port);
std::string text_of(const std::vector<Address>& addresses);

}  // namespace muster::net
