#include "load/http/origins.h"

#include <fmt/core.h>

#include "base/error.h"

namespace muster::load {
namespace {

constexpr std::size_t most_origins = 10'000;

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

Origins::Origins(const StringMap& mapped) {
  for (const auto& [from, to] : mapped) mapped_[lower(from)] = to;
}

Origin Origins::locate(const Url& url) const {
  Origin origin{.text = std::string(url.origin), .host = lower(url.host), .secure = url.secure};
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
  origin.addresses = platform::resolve(origin.host, url.port);
  return origin;
}

Origin* Origins::find(const Url& url) {
  if (const auto found = known_.find(url.origin); found != known_.end()) return &found->second;
  return known_.size() < most_origins ? &known_.emplace(url.origin, locate(url)).first->second : nullptr;
}

}  // namespace muster::load
