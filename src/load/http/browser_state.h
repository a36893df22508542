#pragma once

// What a browser remembers from one response to the next. Times are the run's.

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/time.h"
#include "load/http/exchange.h"
#include "load/http/url.h"

namespace muster::load {

class CookieJar {
 public:
  void store(const Url& url, const Response& response, Seconds now);

  /// Appends the one Cookie line, if there is any cookie for `url`. Those in `own`, which the request itself gives,
  /// replace any of the same name.
  void append_header(std::string& out, const Url& url, std::string_view own, Seconds now) const;

  /// With `url`, only of a cookie that would be sent there.
  std::optional<std::string_view> value_of(std::string_view name, const std::optional<Url>& url, Seconds now) const;

 private:
  struct Cookie {
    std::string name;
    std::string value;
    std::string domain;
    std::string path;
    Seconds expires = never;
    bool host_only = true;
    bool secure = false;

    bool is_for(const Url& url) const;
  };

  void store(const Url& url, std::string_view line, Seconds now);

  std::vector<Cookie> cookies_;  ///< Longer paths first.
};

/// Knows what a browser would have kept, without keeping it.
class ResponseCache {
 public:
  void store(const std::string& url, const Response& response, Seconds now);
  bool is_fresh(const std::string& url, Seconds now) const;

  /// Appends the lines that ask whether a kept response has changed.
  void append_conditions(std::string& out, const std::string& url) const;

 private:
  struct Entry {
    Seconds fresh_until = 0;
    std::string conditions;
  };

  std::map<std::string, Entry> entries_;
};

}  // namespace muster::load
