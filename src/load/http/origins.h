#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/text.h"
#include "load/http/url.h"
#include "platform/sockets.h"

namespace muster::load {

/// A server that URLs name, and where connections to it really go.
struct Origin {
  std::string text;
  std::string host;  ///< The name that its certificate must have.
  bool secure = false;
  std::vector<platform::SocketAddress> addresses;  ///< Empty when its name is unknown.
  std::vector<Seconds> unusable_until;             ///< For each address.
  std::size_t working = 0;                         ///< The address that last took a connection.
  std::size_t turn = 0;
  std::string proxy_target;        ///< Its HOST:PORT, if `addresses` are a proxy's.
  bool keeps_connections = false;  ///< It has said so, or has been seen to.

  /// Connections take turns over the addresses, of the family that works.
  std::size_t next_address(Seconds now);
  void address_failed(std::size_t address, Seconds now);
};

struct Proxy {
  std::string host;  ///< Empty for none.
  std::uint16_t port = 0;
  std::string authorization;  ///< A header line.

  /// From [http://][USER:PASSWORD@]HOST[:PORT]. Throws InputError.
  static Proxy parse(const std::string& text);
};

/// Throws InputError unless `from` is HOST, HOST:PORT or *, and `to` is [SCHEME://]HOST[:PORT].
void check_host_mapping(const std::string& from, const std::string& to);

/// Looks each name up once. A name that is mapped is never looked up, and never goes through the proxy.
class Origins {
 public:
  /// Each event loop has its own `first_turn`.
  Origins(const StringMap& mapped, Proxy proxy, std::size_t first_turn);

  bool has_proxy() const { return !proxy_.host.empty(); }
  const std::string& proxy_authorization() const { return proxy_.authorization; }

  /// Null for one that is not valid, and when there are too many to remember.
  Origin* find(const Url& url);

 private:
  Origin locate(const Url& url) const;

  StringMap mapped_;
  Proxy proxy_;
  std::size_t first_turn_;
  std::map<std::string, Origin, std::less<>> known_;
};

}  // namespace muster::load
