#include "load/http/browser_state.h"

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <sstream>

#include "base/text.h"

namespace muster::load {
namespace {

constexpr std::size_t most_cookies = 180;
constexpr std::size_t most_cached = 500;

std::optional<Seconds> seconds_until(std::string_view date) {
  std::istringstream in(replace_all(std::string(date.substr(date.find(',') + 1)), "-", " "));
  std::tm parts{};
  in >> std::ws >> std::get_time(&parts, "%d %b %Y %H:%M:%S");
  if (in.fail()) return std::nullopt;
  int year = parts.tm_year + 1900;
  if (year < 100) year += year < 70 ? 2000 : 1900;
  const std::chrono::sys_days day = std::chrono::year(year) / (parts.tm_mon + 1) / parts.tm_mday;
  const auto days = static_cast<double>(day.time_since_epoch().count());
  return ((days * 24 + parts.tm_hour) * 60 + parts.tm_min) * 60 + parts.tm_sec - unix_now();
}

std::pair<std::string_view, std::string_view> name_and_value(std::string_view text) {
  const std::size_t sign = std::min(text.find('='), text.size());
  return {trim(text.substr(0, sign)), trim(text.substr(std::min(sign + 1, text.size())))};
}

bool is_in_domain(std::string_view host, std::string_view domain) {
  if (host.size() > domain.size() && host[host.size() - domain.size() - 1] == '.') {
    host.remove_prefix(host.size() - domain.size());
  }
  return equal_ignoring_case(host, domain);
}

bool is_under(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || folder.ends_with('/') || path[folder.size()] == '/');
}

}  // namespace

void CookieJar::store(const Url& url, const Response& response, Seconds now) {
  for_each_header(response.headers, [&](std::string_view name, std::string_view value) {
    if (equal_ignoring_case(name, "set-cookie")) store(url, value, now);
  });
}

void CookieJar::store(const Url& url, std::string_view line, Seconds now) {
  const Strings parts = split(line, ';');
  if (parts.empty() || !contains(parts.front(), "=")) return;
  const auto [name, value] = name_and_value(parts.front());
  Cookie cookie{std::string(name), std::string(value), lower(url.host),
                std::string(url.path().substr(0, std::max<std::size_t>(url.path().rfind('/'), 1)))};
  std::optional<Seconds> max_age;
  std::optional<Seconds> expiry;
  for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
    const auto [written, setting] = name_and_value(*part);
    const std::string key = lower(written);
    if (key == "path" && setting.starts_with('/')) cookie.path = setting;
    if (key == "secure") cookie.secure = true;
    if (key == "max-age") max_age = parse_number(setting);
    if (key == "expires") expiry = seconds_until(setting);
    if (key == "domain" && !setting.empty()) {
      cookie.domain = lower(setting.substr(setting.starts_with('.') ? 1 : 0));
      cookie.host_only = false;
    }
  }
  if (!is_in_domain(url.host, cookie.domain)) return;
  cookie.expires = now + max_age.value_or(expiry.value_or(never));
  std::erase_if(cookies_, [&](const Cookie& old) {
    return old.expires <= now || (old.name == cookie.name && old.domain == cookie.domain && old.path == cookie.path);
  });
  if (cookie.expires <= now) return;
  if (cookies_.size() == most_cookies) cookies_.erase(cookies_.begin());
  const auto shorter = [&](const Cookie& other) { return other.path.size() < cookie.path.size(); };
  const auto place = std::ranges::find_if(cookies_, shorter);
  cookies_.insert(place, std::move(cookie));
}

bool CookieJar::Cookie::is_for(const Url& url) const {
  const bool for_host = host_only ? equal_ignoring_case(url.host, domain) : is_in_domain(url.host, domain);
  return for_host && (!secure || url.secure) && is_under(url.path(), path);
}

void CookieJar::append_header(std::string& out, const Url& url, std::string_view own, Seconds now) const {
  bool any = !own.empty();
  const Strings given = any ? split(own, ';') : Strings();
  if (any) out.append("Cookie: ").append(own);
  for (const Cookie& cookie : cookies_) {
    const auto replaces = [&](const std::string& pair) { return name_and_value(pair).first == cookie.name; };
    if (cookie.expires <= now || !cookie.is_for(url) || std::ranges::any_of(given, replaces)) continue;
    out.append(any ? "; " : "Cookie: ").append(cookie.name).append("=").append(cookie.value);
    any = true;
  }
  if (any) out += "\r\n";
}

std::optional<std::string_view> CookieJar::value_of(std::string_view name, const std::optional<Url>& url,
                                                    Seconds now) const {
  for (const Cookie& cookie : cookies_) {
    if (cookie.name == name && cookie.expires > now && (!url || cookie.is_for(*url))) return cookie.value;
  }
  return std::nullopt;
}

void ResponseCache::store(const std::string& url, const Response& response, Seconds now) {
  if (response.status != 200 && response.status != 304) return;
  if (entries_.size() == most_cached && !entries_.contains(url)) return;
  std::optional<Seconds> lifetime = seconds_until(response.header("expires").value_or(""));
  bool must_ask = false;
  for (const std::string& directive : split(lower(response.header("cache-control").value_or("")), ',')) {
    const auto [name, value] = name_and_value(directive);
    if (name == "no-store") return;
    if (name == "no-cache") must_ask = true;
    if (name == "max-age") lifetime = parse_number(value);
  }
  Entry& entry = entries_[url];
  entry.fresh_until = must_ask ? 0 : now + lifetime.value_or(0);
  if (response.status == 304) return;
  entry.conditions.clear();
  if (const auto tag = response.header("etag")) entry.conditions.append("If-None-Match: ").append(*tag).append("\r\n");
  if (const auto date = response.header("last-modified")) {
    entry.conditions.append("If-Modified-Since: ").append(*date).append("\r\n");
  }
}

bool ResponseCache::is_fresh(const std::string& url, Seconds now) const {
  const auto found = entries_.find(url);
  return found != entries_.end() && found->second.fresh_until > now;
}

void ResponseCache::append_conditions(std::string& out, const std::string& url) const {
  if (const auto found = entries_.find(url); found != entries_.end()) out += found->second.conditions;
}

}  // namespace muster::load
