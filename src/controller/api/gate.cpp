#include "controller/api/gate.h"

#include <fmt/core.h>

#include <algorithm>

#include "reports/page.h"

namespace muster {
namespace {

constexpr const char* nothing_runs_policy = "default-src 'none'; sandbox";

/// A site that points its own name at this address would count as the same origin, so only known names will do.
bool is_known_host(const std::string& header, const Strings& names) {
  const std::string host = lower(header.substr(0, header.rfind(':')));
  const bool is_address =
      header.starts_with('[') || (!host.empty() && host.find_first_not_of("0123456789.") == std::string::npos);
  return is_address || host == "localhost" ||
         std::ranges::any_of(names, [&](const std::string& name) { return lower(name) == host; });
}

std::string cookie_value(const std::string& header, const std::string& name) {
  for (const std::string& pair : split(header, ';')) {
    if (trim(pair).starts_with(name + "=")) return std::string(trim(pair).substr(name.size() + 1));
  }
  return {};
}

net::Response hardened(net::Response response, const std::string& policy = nothing_runs_policy) {
  response.headers.insert(response.headers.end(), {{"Content-Security-Policy", policy + "; frame-ancestors 'none'"},
                                                   {"X-Content-Type-Options", "nosniff"},
                                                   {"Cross-Origin-Resource-Policy", "same-origin"},
                                                   {"Referrer-Policy", "same-origin"},
                                                   {"Cache-Control", "no-store"}});
  return response;
}

net::Admission answer(net::Response response) { return {.reply = hardened(std::move(response))}; }

net::Admission harden_replies(net::Admission admission, const std::string& target) {
  if (!admission.with_body) return answer(admission.reply);
  admission.with_body = [inner = std::move(admission.with_body), target](std::string body, net::Respond respond) {
    inner(std::move(body), [target, respond = std::move(respond)](net::Response response) {
      // An artifact's address ends with its name.
      if (response.status == 200 && contains(target, "/artifact?")) response.content_type = safe_media_type(target);
      respond(hardened(std::move(response)));
    });
  };
  return admission;
}

}  // namespace

net::Header Gate::cookie(const std::string& secret) const {
  return {"Set-Cookie", fmt::format("{}={}; Path=/; HttpOnly; SameSite=Strict{}{}", cookie_name, secret,
                                    tls ? "; Secure" : "", secret.empty() ? "; Max-Age=0" : "")};
}

net::Admission Gate::admit(net::Request head) const {
  if (head.target == "/metrics") head.target = "/api/v1/metrics";
  const bool has_token = !head.secret.empty();
  const bool is_api = head.target.starts_with("/api/");
  // A program's own token is sent on purpose; only what a browser sends by itself needs guarding.
  if (has_token && is_api && head.origin.empty()) return api(head);

  if (!is_known_host(head.host, host_names)) {
    return answer(net::error_response(403, "this server does not go by that name",
                                      "use its address, or start it with --advertise NAME"));
  }
  const bool is_foreign = !head.origin.empty() && head.origin != (tls ? "https://" : "http://") + head.host;
  if (!has_token) head.secret = cookie_value(head.cookies, cookie_name);
  if (is_foreign || (head.origin.empty() && head.method != "GET" && !has_token && !head.secret.empty())) {
    return answer(net::error_response(403, "the request did not come from the dashboard's own page"));
  }
  if (is_api) {
    net::Admission admission = harden_replies(api(head), head.target);
    admission.holder = head.secret;
    return admission;
  }

  if (head.target == "/session" && head.method == "DELETE") return answer({200, "{}", net::json_type, {cookie("")}});
  if (head.target != "/session" && head.target != "/") return answer(net::error_response(404, "there is no such page"));
  const net::Admission known = api({.method = "GET", .target = "/api/v1/me", .secret = head.secret, .peer = head.peer});
  if (head.target == "/session")
    return answer(known.with_body ? net::Response{200, "{}", net::json_type, {cookie(head.secret)}} : known.reply);
  // The page holds no data, and without a token it shows only how to sign in.
  return {.reply = hardened({known.with_body ? 200 : 401, dashboard_page(), "text/html;charset=utf-8"},
                            std::string(dashboard_policy()))};
}

}  // namespace muster
