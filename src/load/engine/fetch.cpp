#include "load/engine/fetch.h"

#include <fmt/core.h>

#include <algorithm>

#include "formats/encodings.h"

namespace muster::load {
namespace {

constexpr unsigned most_redirects = 20;
constexpr unsigned most_retries = 3;

bool is_redirect(unsigned status) { return (status >= 301 && status <= 303) || status == 307 || status == 308; }

/// When `bytes` that set out now have crossed one direction of a user's network.
Seconds cross(Seconds& free_at, Seconds now, std::size_t bytes, double kbps, Seconds round_trip_s) {
  free_at = std::max(free_at, now) + (kbps > 0 ? static_cast<double>(bytes) * 8 / (kbps * 1000) : 0);
  return free_at + round_trip_s / 2;
}

}  // namespace

void count_in(Series& series, const UserSession& session, Seconds service_s, Seconds late_s, const std::string& error) {
  ++series.count;
  series.latency.record(service_s + late_s);
  if (session.has_planned_starts) series.service.record(service_s);
  if (error.empty()) return;
  ++series.errors;
  series.blame(error);
}

void Fetch::start(const PreparedRequest& request, Seconds late_s, const Fetch* page, std::string_view found_url) {
  request_ = &request;
  late_s_ = late_s;
  home_ = page != nullptr && !found_url.empty() ? page->home_ : nullptr;
  redirects_ = 0;
  sent_ = turned_to_get_ = challenged_ = false;
  error_.clear();
  response.clear();
  response.keeps_body = request.needs_body || request.found_dependent;
  try {
    url_.assign(found_url);
    request.url.append_to(url_, session_.scope);
    if (request.request.cache && session_.cache.is_fresh(url_, loop().now())) return end_soon({});
    begin_hop(request.body ? request.body->fill(session_.scope) : std::string());
  } catch (const StepError& error) {
    end_soon(error.what());
  }
}

void Fetch::begin_hop(std::string_view body) {
  const std::optional<Url> url = Url::parse(url_);
  if (!url) throw StepError(redirects_ > 0 ? "a redirect leads to no http:// or https:// URL" : "the URL is not valid");
  if (origin == nullptr || origin->text != url->origin) origin = session_.client.origins.find(*url);
  if (origin == nullptr) throw StepError("the test has used too many different hosts");
  if (home_ == nullptr) home_ = origin;
  started_ = loop().now();
  write_message(*url, body);
  sent_ = true;
  retries_ = 0;
  const Network* network = session_.network;
  if (network == nullptr) return submit();
  state_ = State::sending;
  set(std::min(deadline(),
               cross(session_.uplink_free_at, started_, message.size(), network->up_kbps, network->round_trip_s)));
}

void Fetch::write_message(const Url& url, std::string_view body) {
  const Request& written = request_->request;
  const Scope& scope = session_.scope;
  message.assign(turned_to_get_ ? std::string_view("GET") : written.method)
      .append(url.target.starts_with('/') ? " " : " /");
  append_sendable(message, url.target);
  message += written.http_1_0 ? " HTTP/1.0\r\n" : " HTTP/1.1\r\n";
  const bool at_home = origin == home_;
  if (!at_home || !request_->names_host) message.append("Host: ").append(url.authority).append("\r\n");
  request_->headers[session_.browser].append_to(message, scope);
  if (at_home) request_->private_headers.append_to(message, scope);
  if (at_home && !request_->basic_credentials.empty() && (challenged_ || !written.credentials.when_challenged)) {
    message += "Authorization: Basic " + to_base64(request_->basic_credentials.fill(scope)) + "\r\n";
  }
  session_.cookies.append_header(message, url, started_);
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
  session_.pool->submit(*this);
}

void Fetch::answered() {
  const Network* network = session_.network;
  if (network == nullptr) return take_response();
  state_ = State::receiving;
  set(std::min(deadline(), cross(session_.downlink_free_at, loop().now(), response.headers.size() + response.size,
                                 network->down_kbps, network->round_trip_s)));
}

void Fetch::failed(std::string cause, Retry retry) {
  const bool harmless = message.starts_with("GET ") || message.starts_with("HEAD ");
  if (retries_++ < most_retries && (retry == Retry::yes || (retry == Retry::if_harmless && harmless))) {
    state_ = State::sending;
    return set(loop().now());
  }
  response.clear();
  end_soon(std::move(cause));
}

void Fetch::end_soon(std::string error) {
  error_ = std::move(error);
  const Seconds now = loop().now();
  service_s_ = sent_ ? now - started_ : 0;
  state_ = State::ending;
  set(now);
}

void Fetch::expired() {
  if (state_ == State::ending) return end();
  if (state_ != State::waiting && loop().now() < deadline())
    return state_ == State::sending ? submit() : take_response();
  if (state_ == State::waiting) session_.pool->abandon(*this);
  response.clear();
  end_soon("timed out after " + format_duration(request_->request.timeout_s));
}

void Fetch::cut_off() {
  if (state_ == State::idle || state_ == State::ending) return;
  if (state_ == State::waiting) session_.pool->abandon(*this);
  response.clear();
  end_soon("still unanswered when the run ended");
}

void Fetch::take_response() {
  const Seconds now = loop().now();
  service_s_ = now - started_;
  if (request_->request.record) ++session_.client.traffic.answered;
  if (response.sets_cookies) session_.cookies.store(Url::parse(url_).value(), response, now);
  if (request_->request.cache) session_.cache.store(url_, response, now);
  try {
    if (goes_on()) return;
    judge();
  } catch (const StepError& error) {
    if (error_.empty()) error_ = error.what();
  }
  end();
}

bool Fetch::goes_on() {
  const Request& written = request_->request;
  if (response.status < 300 || std::ranges::count(written.statuses, response.status) > 0) return false;
  const bool asks_who = response.status == 401 && written.credentials.when_challenged && !challenged_ &&
                        origin == home_ && !request_->basic_credentials.empty();
  const std::optional<std::string_view> location = response.header("location");
  if (asks_who) {
    if (!contains(lower(response.headers), "www-authenticate: basic")) {
      throw StepError("status 401, and the server does not offer basic authentication");
    }
    challenged_ = true;
  } else if (written.follow_redirects && is_redirect(response.status) && location) {
    if (++redirects_ > most_redirects) throw StepError("too many redirects");
    url_ = resolve_reference(url_, *location);
    turned_to_get_ |=
        response.status == 303 ? written.method != "HEAD" : response.status < 303 && written.method == "POST";
  } else {
    return false;
  }
  const Trace hop{request_->name + " (redirects)", response.status, service_s_};
  begin_hop(turned_to_get_ ? std::string() : message.substr(head_size));
  if (written.record) count_in(*request_->redirects, session_, hop.time_s, late_s_, {});
  if (session_.trace) session_.trace(hop);
  return true;
}

Inspection Fetch::inspect(Seconds page_time_s) {
  return {response,   url_,        session_.scope, session_.cookies, started_ + service_s_,
          service_s_, page_time_s, !error_.empty()};
}

void Fetch::judge_by(const std::vector<PreparedCheck>& checks, Inspection& inspection) {
  for (const PreparedCheck& check : checks) {
    if (error_.empty() && !inspection.passes(check)) error_ = check.complaint;
  }
}

void Fetch::judge() {
  const Request& written = request_->request;
  const bool expected = written.statuses.empty() ? response.status >= 200 && response.status < 400
                                                 : std::ranges::count(written.statuses, response.status) > 0;
  if (!expected && !written.any_status) error_ = fmt::format("status {}", response.status);
  const bool is_page =
      request_->found_dependent && contains(lower(response.header("content-type").value_or("")), "html");
  if (request_->needs_body || is_page) {
    if (const std::string problem = response.decode(); !problem.empty()) throw StepError(problem);
  }
  Inspection inspection = inspect();
  if (is_page) found_dependents_ = inspection.html().dependents(url_);
  judge_by(request_->checks, inspection);
  for (const PreparedExtraction& extraction : request_->extractions) {
    const bool found = inspection.extract(extraction, session_.program.names);
    if (!found && extraction.extraction.required && error_.empty()) error_ = extraction.complaint;
  }
}

void Fetch::end() {
  state_ = State::idle;
  cancel();
  response.drop_body();
  session_.fetched(*this);
}

void Fetch::record(Seconds page_time_s) {
  if (!sent_ && error_.empty()) return;
  if (!request_->page_checks.empty()) {
    try {
      Inspection inspection = inspect(page_time_s);
      judge_by(request_->page_checks, inspection);
    } catch (const StepError& error) {
      error_ = error.what();
    }
  }
  if (session_.trace) session_.trace({request_->name, response.status, service_s_, error_});
  if (!request_->request.record) return;
  Series& series = *request_->series;
  if (sent_) return count_in(series, session_, service_s_, late_s_, error_);
  // What was never sent has no latency.
  ++series.count;
  ++series.errors;
  series.blame(error_);
}

}  // namespace muster::load
