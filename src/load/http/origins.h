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
  std::size_t preferred = 0;
};

/// Throws InputError unless `from` is HOST, HOST:PORT or *, and `to` is [SCHEME://]HOST[:PORT].
void check_host_mapping(const std::string& from, const std::string& to);

/// Looks each name up once. A name that is mapped is never looked up.
class Origins {
 public:
  explicit Origins(const StringMap& mapped);

  /// Null when there are too many to remember.
  Origin* find(const Url& url);

 private:
  Origin locate(const Url& url) const;

  StringMap mapped_;
  std::map<std::string, Origin, std::less<>> known_;
};

}  // namespace muster::load
