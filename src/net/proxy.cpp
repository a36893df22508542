#include "net/proxy.h"

#include <fmt/core.h>
#include <openssl/evp.h>

#include <algorithm>
#include <boost/asio/ip/network_v4.hpp>

#include "base/error.h"
#include "platform/system.h"

namespace muster::net {
namespace {

std::string proxy_setting(const std::string& name) {
  return platform::variable(lower(name)).value_or(platform::variable(name).value_or(""));
}

bool is_exempt(const Address& target) {
  namespace ip = boost::asio::ip;
  const std::string host = lower(target.host);
  boost::system::error_code is_name;
  const ip::address address = ip::make_address(host, is_name);
  if (host == "localhost" || (!is_name && address.is_loopback())) return true;
  return std::ranges::any_of(split(lower(proxy_setting("NO_PROXY")), ','), [&](const std::string& written) {
    std::string entry(trim(written));
    if (entry == "*") return true;
    boost::system::error_code no_range;
    const ip::network_v4 range = ip::make_network_v4(entry, no_range);
    if (!no_range && !is_name && address.is_v4())
      return ip::network_v4(address.to_v4(), range.prefix_length()).network() == range.network();
    entry.erase(0, entry.find_first_not_of("*."));
    return !entry.empty() &&
           (("." + host).ends_with("." + entry) || ("." + lower(target.text())).ends_with("." + entry));
  });
}

}  // namespace

std::string Proxy::request_for(const Address& target) const {
  std::string request = fmt::format("CONNECT {0} HTTP/1.1\r\nHost: {0}\r\n", target.text());
  if (!credentials.empty()) {
    const std::vector<unsigned char> plain(credentials.begin(), credentials.end());
    std::vector<unsigned char> base64((plain.size() * 2) + 4);
    const int size = EVP_EncodeBlock(base64.data(), plain.data(), static_cast<int>(plain.size()));
    request += "Proxy-Authorization: Basic " + std::string(base64.begin(), base64.begin() + size) + "\r\n";
  }
  return request + "\r\n";
}

std::optional<Proxy> proxy_for(const Address& target) {
  std::string url = proxy_setting("HTTPS_PROXY");
  if (url.empty() || is_exempt(target)) return std::nullopt;
  if (const std::size_t scheme = url.find("://"); scheme != std::string::npos) {
    // The value is never quoted, since it may hold a password.
    if (lower(url.substr(0, scheme)) != "http") {
      throw InputError("HTTPS_PROXY names a proxy that is not reached by http://",
                       fmt::format("name one that is, or add {} to NO_PROXY", target.host));
    }
    url.erase(0, scheme + 3);
  }
  Proxy proxy;
  if (const std::size_t at = url.rfind('@'); at != std::string::npos) {
    proxy.credentials = percent_decode(url.substr(0, at));
    url.erase(0, at + 1);
  }
  proxy.address = Address::parse(url.substr(0, url.find('/')), 80);
  return proxy;
}

}  // namespace muster::net
