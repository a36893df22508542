#include "load/http/origins.h"

#include <fmt/core.h>

#include <boost/url/parse.hpp>
#include "base/error.h"
#include "formats/encodings.h"

namespace muster::load {
namespace {

constexpr std::size_t most_origins = 10'000;
constexpr Seconds address_rest_s = 10;

std::string with_scheme(const std::string& place, bool secure) {
  return contains(place, "://") ? place : (secure ? "https://" : "http://") + place;
}

}  // namespace

void check_host_mapping(const std::string& from, const std::string& to) {
  for (const std::string& text : {"http://" + from, with_scheme(to, false)}) {
    const std::optional<Url> url = Url::parse(text);
    if (url && url->target.size() <= 1) continue;
    throw InputError(fmt::format("cannot map the host \"{}\" to \"{}\"", from, to),
                     "write shop.example=127.0.0.1:8080, or *=http://127.0.0.1:8080 for every host");
  }
}

std::size_t Origin::next_address(Seconds now) {
  for (std::size_t tried = 0; tried < addresses.size(); ++tried) {
    const std::size_t address = turn++ % addresses.size();
    const bool is_resting = address < unusable_until.size() && unusable_until[address] > now;
    if (!is_resting && addresses[address].size == addresses[working].size) return address;
  }
  return working;
}

void Origin::address_failed(std::size_t address, Seconds now) {
  unusable_until.resize(addresses.size());
  unusable_until[address] = now + address_rest_s;
}

Proxy Proxy::parse(const std::string& text) {
  if (text.empty()) return {};
  const std::string whole = with_scheme(text, false);
  const auto url = boost::urls::parse_uri(whole);
  if (!url || url->scheme_id() != boost::urls::scheme::http || url->encoded_host().empty() ||
      url->encoded_path().size() > 1) {
    throw InputError("the proxy is no http:// URL",
                     "write http://HOST:PORT or http://USER:PASSWORD@HOST:PORT, with odd characters escaped");
  }
  std::string credentials = url->userinfo();
  if (!contains(credentials, ":")) credentials += ':';
  return {url->host_address(), url->has_port() ? url->port_number() : std::uint16_t{80},
          url->has_userinfo() ? "Proxy-Authorization: Basic " + to_base64(credentials) + "\r\n" : ""};
}

Origins::Origins(const StringMap& mapped, Proxy proxy, std::size_t first_turn)
    : proxy_(std::move(proxy)), first_turn_(first_turn) {
  for (const auto& [from, to] : mapped) mapped_[lower(from)] = to;
}

Origin Origins::locate(const Url& url) const {
  Origin origin{.text = std::string(url.origin), .host = lower(url.host), .secure = url.secure, .turn = first_turn_};
  for (const std::string& key : {fmt::format("{}:{}", origin.host, url.port), origin.host, std::string("*")}) {
    const auto mapping = mapped_.find(key);
    if (mapping == mapped_.end()) continue;
    const std::string text = with_scheme(mapping->second, url.secure);
    const Url to = Url::parse(text).value();
    const bool keeps_port = text != mapping->second && (to.authority == to.host || to.authority.ends_with(']'));
    origin.secure = to.secure;
    origin.addresses = platform::resolve(std::string(to.host), keeps_port ? url.port : to.port);
    return origin;
  }
  if (!proxy_.host.empty())
    origin.proxy_target =
        fmt::format("{}:{}", contains(origin.host, ":") ? "[" + origin.host + "]" : origin.host, url.port);
  origin.addresses =
      proxy_.host.empty() ? platform::resolve(origin.host, url.port) : platform::resolve(proxy_.host, proxy_.port);
  return origin;
}

Origin* Origins::find(const Url& url) {
  if (const auto found = known_.find(url.origin); found != known_.end()) return &found->second;
  const std::optional<Url> valid = Url::parse(url.origin);
  return valid && known_.size() < most_origins ? &known_.emplace(url.origin, locate(*valid)).first->second : nullptr;
}

}  // namespace muster::load
