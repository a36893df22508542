#include "load/engine/user/fetch.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/encodings.h"
#include "load/engine/user/stream.h"
#include "load/http/decoding.h"

namespace muster::load {
namespace {

constexpr unsigned most_redirects = 20;
constexpr unsigned most_retries = 3;
// A server that refuses a stream this often is asked again less quickly.
constexpr unsigned most_quick_refusals = 20;
constexpr Seconds pause_after_refusal_s = 0.01;

bool is_redirect(unsigned status) { return (status >= 301 && status <= 303) || status == 307 || status == 308; }

/// When `bytes` that set out now have crossed one direction of a user's network.
Seconds cross(Seconds& free_at, Seconds now, std::size_t bytes, double kbps, Seconds round_trip_s) {
  free_at = std::max(free_at, now) + (kbps > 0 ? static_cast<double>(bytes) * 8 / (kbps * 1000) : 0);
  return free_at + round_trip_s / 2;
}

}  // namespace

void Fetch::start(const PreparedRequest& request, Seconds late_s, const Fetch* page, std::string_view found_url) {
  is_dependent_ = page != nullptr;
  home_ = is_dependent_ && !found_url.empty() ? page->home_ : nullptr;
  test_home_ = !is_dependent_ ? nullptr : page->test_home_ != nullptr ? page->test_home_ : page->home_;
  sink = stream_ = nullptr;
  begin(request, late_s, found_url);
}

void Fetch::open_stream(const PreparedRequest& request, Seconds late_s, MessageStream& stream) {
  stream.prepare(request.request.stream);
  sink = stream_ = &stream;
  home_ = test_home_ = nullptr;
  begin(request, late_s, {});
}

Pool& Fetch::pool() const { return stream_ != nullptr ? stream_->pool() : *session_.pool; }

void Fetch::begin(const PreparedRequest& request, Seconds late_s, std::string_view found_url) {
  request_ = &request;
  late_s_ = late_s;

  redirects_ = 0;
  built_ = timed_out_ = turned_to_get_ = challenged_ = false;
  error_.clear();
  response.clear();
  response.keeps_body = request.needs_body || request.found_dependent || session_.trace;
  try {
    url_.assign(found_url);
    request.url.append_to(url_, session_.scope);
    if (stream_ != nullptr) as_http_url(url_);
    if (request.request.cache && session_.cache.is_fresh(url_, loop().now())) return end_soon({});
    begin_hop(request.body ? request.body->fill(session_.scope) : std::string());
  } catch (const StepError& error) {
    end_soon(error.what());
  }
}

void Fetch::begin_hop(std::string_view body) {
  const std::optional<Url> url = Url::split(url_);
  if (url && (origin == nullptr || origin->text != url->origin)) origin = session_.client.origins.find(*url);
  if (!url || origin == nullptr) {
    if (Url::parse(url_)) throw StepError("the test has used too many different hosts");
    throw StepError("the URL is not valid");
  }
  if (home_ == nullptr) find_home();
  started_ = loop().now();
  write_message(*url, body);
  built_ = true;
  was_sent = false;
  first_byte_at.reset();
  retries_ = refusals_ = 0;
  const Network* network = session_.network;
  if (network == nullptr) return submit();
  state_ = State::sending;
  set(std::min(deadline(),
               cross(session_.uplink_free_at, started_, message.size(), network->up_kbps, network->round_trip_s)));
}

/// A link in a response may lead anywhere, so it gets the test's credentials only at a server that the test names.
void Fetch::find_home() {
  home_ = origin;
  if (is_dependent_) return;
  const bool is_named = !request_->origin_is_extracted || named_home_ == nullptr ||
                        std::ranges::count(session_.program.origins, origin->text) > 0;
  if (is_named) {
    named_home_ = origin;
  } else {
    test_home_ = named_home_;
  }
}

bool Fetch::gets_credentials(bool of_the_test) const {
  return origin == home_ && (!of_the_test || test_home_ == nullptr || origin == test_home_);
}

void Fetch::refuse_to_leak_body(const Url& to) const {
  const bool is_upgrade = to.secure && !home_->secure && equal_ignoring_case(to.host, home_->host);
  if (to.origin == home_->text || is_upgrade || !session_.holds_secret(message.substr(head_size))) return;
  throw StepError("a redirect would take a secret in the body to another server; name that server in the url");
}

void Fetch::write_credentials(const Url& url) {
  const PreparedHeaders& headers = request_->headers[session_.browser];
  const Credentials& credentials = request_->request.credentials;
  const Scope& scope = session_.scope;
  if (gets_credentials(false)) headers.home_only.append_to(message, scope);
  if (gets_credentials(true)) headers.page_only.append_to(message, scope);
  if (!request_->basic_credentials.empty() && gets_credentials(credentials.inherited)) {
    const bool has_asked =
        challenged_ || (credentials.preauthenticate && std::ranges::count(session_.challengers, origin) > 0);
    if (has_asked || !credentials.when_challenged)
      message += "Authorization: Basic " + to_base64(request_->basic_credentials.fill(scope)) + "\r\n";
  }
  const bool has_own = !headers.cookies.empty() && gets_credentials(headers.cookies_are_inherited);
  session_.cookies.append_header(message, url, has_own ? headers.cookies.fill(scope) : std::string(), started_);
}

/// No server behind a proxy gets it. Without a proxy, a request's own header is for its server, which may be one.
void Fetch::write_proxy_authorization(bool asks_proxy) {
  const Template& own = request_->headers[session_.browser].proxy_only;
  const Origins& origins = session_.client.origins;
  if (!origins.has_proxy()) {
    if (!own.empty() && gets_credentials(true)) own.append_to(message, session_.scope);
    return;
  }
  proxy_authorization = own.empty() ? origins.proxy_authorization() : own.fill(session_.scope);
  if (asks_proxy) message += proxy_authorization;
}

void Fetch::write_message(const Url& url, std::string_view body) {
  const Request& written = request_->request;
  const Scope& scope = session_.scope;
  message.assign(turned_to_get_ ? std::string_view("GET") : written.method).append(" ");
  const bool asks_proxy = !origin->proxy_target.empty() && !pool().tunnels_to(*origin);
  if (asks_proxy) message += url.origin;
  if (!url.target.starts_with('/')) message += '/';
  append_sendable(message, url.target);
  message += written.http_1_0 ? " HTTP/1.0\r\n" : " HTTP/1.1\r\n";
  if (origin != home_ || !request_->names_host) message.append("Host: ").append(url.authority).append("\r\n");
  write_proxy_authorization(asks_proxy);
  if (stream_ != nullptr) message += stream_->handshake_lines();
  request_->headers[session_.browser].open.append_to(message, scope);
  write_credentials(url);
  if (written.cache) session_.cache.append_conditions(message, url_);
  // Servers want a length for POST, PUT and PATCH even when there is no body.
  if (!turned_to_get_ && (request_->body || written.method.starts_with('P'))) {
    request_->content_type.append_to(message, scope);
    message.append("Content-Length: ").append(std::to_string(body.size())).append("\r\n");
  }
  message += "\r\n";
  head_size = message.size();
  message += body;
}

void Fetch::submit() {
  state_ = State::waiting;
  set(deadline());
  pool().submit(*this);
}

void Fetch::answered() {
  const Network* network = session_.network;
  if (network == nullptr) return take_response();
  state_ = State::receiving;
  set(std::min(deadline(), cross(session_.downlink_free_at, loop().now(), response.headers.size() + response.size,
                                 network->down_kbps, network->round_trip_s)));
}

void Fetch::held_back(Seconds time_s) {
  started_ += time_s;
  if (!is_dependent_) session_.held_back(time_s);
}

void Fetch::failed(std::string cause, Retry retry) {
  const bool harmless = message.starts_with("GET ") || message.starts_with("HEAD ");
  if (retry == Retry::yes || (retry == Retry::if_harmless && harmless && retries_++ < most_retries)) {
    was_sent = false;
    state_ = State::sending;
    return set(loop().now() + (++refusals_ > most_quick_refusals ? pause_after_refusal_s : 0));
  }
  response.clear();
  end_soon(std::move(cause));
}

void Fetch::end_soon(std::string error) {
  error_ = std::move(error);
  const Seconds now = loop().now();
  service_s_ = built_ ? now - started_ : 0;
  state_ = State::ending;
  set(now);
}

void Fetch::expired() {
  if (state_ == State::ending) return end();
  if (state_ != State::waiting && loop().now() < deadline())
    return state_ == State::sending ? submit() : take_response();
  give_up("timed out after " + format_duration(request_->request.timeout_s));
}

void Fetch::give_up(std::string error) {
  if (state_ == State::waiting) pool().abandon(*this);
  response.clear();
  timed_out_ = true;
  end_soon(was_sent ? std::move(error) : error + ", with no connection that would take it");
}

void Fetch::cut_off() {
  if (state_ == State::idle || state_ == State::ending) return;
  give_up("still unanswered when the run ended");
}

void Fetch::take_response() {
  const Seconds now = loop().now();
  service_s_ = now - started_;
  if (request_->request.record) {
    ++session_.client.tallies.traffic.answered;
    session_.client.tallies.first_byte.record(first_byte_at.value_or(now) - started_);
  }
  if (response.sets_cookies) session_.cookies.store(Url::split(url_).value(), response, now);
  if (request_->request.cache) session_.cache.store(url_, response, now);
  try {
    if (goes_on()) return;
    judge();
  } catch (const StepError& error) {
    if (error_.empty()) error_ = error.what();
  }
  end();
}

bool Fetch::answers_challenge() {
  const Credentials& credentials = request_->request.credentials;

  if (response.status != 401 || !credentials.when_challenged || challenged_ ||
      !gets_credentials(credentials.inherited) || request_->basic_credentials.empty())
    return false;
  bool offers_basic = false;
  for_each_header(response.headers, [&](std::string_view name, std::string_view value) {
    offers_basic |= equal_ignoring_case(name, "www-authenticate") && contains(lower(value), "basic");
  });
  if (!offers_basic) throw StepError("status 401, and the server does not offer basic authentication");
  if (std::ranges::count(session_.challengers, origin) == 0) session_.challengers.push_back(origin);
  return true;
}

std::string Fetch::hop_name() const {
  if (redirects_ == 0) return request_->name;
  const std::optional<Url> url = Url::split(url_);
  const std::string place = url ? std::string(origin == home_ ? "" : url->origin) + std::string(url->path()) : "";
  return session_.without_secrets((turned_to_get_ ? "GET" : request_->request.method) + " " + place);
}

Observation Fetch::observation() const {
  return {session_.attributed_time(started_),
          service_s_,
          late_s_,
          !error_.empty(),
          timed_out_,
          was_sent,
          request_->request.record};
}

bool Fetch::goes_on() {
  const Request& written = request_->request;
  if (response.status < 300 || std::ranges::count(written.statuses, response.status) > 0) return false;
  const Trace hop{session_.trace ? hop_name() : "", response.status, service_s_};
  const Observation seen = observation();
  const std::optional<std::string_view> location = response.header("location");
  if (answers_challenge()) {
    challenged_ = true;
  } else if (written.follow_redirects && is_redirect(response.status) && location) {
    if (redirects_ == most_redirects) throw StepError("too many redirects");
    std::string next = resolve_reference(url_, *location);
    const std::optional<Url> url = Url::parse(next);
    if (!url) throw StepError("a redirect leads to no http:// or https:// URL");
    turned_to_get_ |=
        response.status == 303 ? written.method != "HEAD" : response.status < 303 && written.method == "POST";
    if (!turned_to_get_ && request_->body) refuse_to_leak_body(*url);
    ++redirects_;
    url_ = std::move(next);
  } else {
    return false;
  }

  begin_hop(turned_to_get_ ? std::string() : message.substr(head_size));
  session_.recorder.count_request(*request_->redirects, seen, {});
  if (session_.trace) session_.trace(hop);
  return true;
}

Inspection Fetch::inspect(Seconds page_time_s) {
  return {response,   url_,        session_.scope, session_.cookies, started_ + service_s_,
          service_s_, page_time_s, !error_.empty()};
}

void Fetch::judge() {
  const Request& written = request_->request;
  const bool expected = written.statuses.empty() ? response.status >= 200 && response.status < 400
                                                 : std::ranges::count(written.statuses, response.status) > 0;
  const bool is_open = stream_ != nullptr && stream_->was_opened();
  if (!expected && !is_open && !written.any_status) error_ = fmt::format("status {}", response.status);
  if (stream_ != nullptr && !is_open && error_.empty())
    error_ = fmt::format("status {}, and the server opened no stream", response.status);
  const bool is_page =
      request_->found_dependent && contains(lower(response.header("content-type").value_or("")), "html");
  if (request_->needs_body || is_page) {
    if (const std::string problem = decode_body(response); !problem.empty()) throw StepError(problem);
  }
  Inspection inspection = inspect();
  if (is_page) found_dependents_ = inspection.html().dependents(url_, written.visual_studio);
  inspection.judge(request_->checks, request_->extractions, session_.program.names, error_);
  is_judged_ = true;
}

void Fetch::end() {
  state_ = State::idle;
  cancel();
  if (!std::exchange(is_judged_, false) && built_) {
    for (const PreparedExtraction& extraction : request_->extractions) forget(extraction, session_.scope);
  }
  if (error_.empty()) response.drop_body();
  session_.fetched(*this);
}

void Fetch::record(Seconds page_time_s) {
  if (!built_) return;
  if (!request_->page_checks.empty())
    inspect(page_time_s).judge(request_->page_checks, {}, session_.program.names, error_);
  session_.recorder.count_request(*request_->series, observation(), error_);
  if (!error_.empty()) {
    session_.report_failure({session_.trace ? hop_name() : "", response.status, service_s_, error_}, request_->series,
                            message, response.status > 0 ? &response : nullptr);
    response.drop_body();
  } else if (session_.trace) {
    session_.trace({hop_name(), response.status, service_s_});
  }
}

}  // namespace muster::load
