#pragma once

#include <functional>
#include <string>

#include "load/http/connection.h"
#include "load/script/program.h"

namespace muster::load {

/// A request that has ended, for `muster load --once`.
struct Trace {
  std::string name;
  unsigned status = 0;
  Seconds time_s = 0;
  std::string error;
};

using Tracer = std::function<void(const Trace&)>;

class Fetch;

/// A user, as its requests see it.
class UserSession {
 public:
  UserSession(Client& shared, const Program& script, const Tracer& tracer)
      : client(shared), program(script), trace(tracer), scope(script.new_scope()) {}
  virtual ~UserSession() = default;

  virtual void fetched(Fetch& fetch) = 0;

  Client& client;
  const Program& program;
  const Tracer& trace;
  Pool* pool = nullptr;
  Scope scope;
  CookieJar cookies;
  ResponseCache cache;
  std::uint32_t browser = 0;
  bool has_planned_starts = false;
  const Network* network = nullptr;
  Seconds uplink_free_at = 0;
  Seconds downlink_free_at = 0;
};

/// Counts one finished request or test. `late_s` is how long after its planned start it began.
void count_in(Series& series, const UserSession& session, Seconds service_s, Seconds late_s, const std::string& error);

/// Gets one request's response, through any redirects, and judges it. It never calls back from inside `start`.
class Fetch final : public Exchange, private Timer {
 public:
  explicit Fetch(UserSession& session) : Timer(session.client.loop), session_(session) {}

  /// `found_url` is for a dependent that a page named; `page` is that page's own Fetch.
  void start(const PreparedRequest& request, Seconds late_s, const Fetch* page = nullptr,
             std::string_view found_url = {});

  /// Ends it as an error that took as long as it has waited.
  void cut_off();

  /// Applies the rules that wait for the page's dependents, and counts the request.
  void record(Seconds page_time_s);
  Inspection inspect(Seconds page_time_s = 0);

  bool is_busy() const { return state_ != State::idle; }
  const PreparedRequest& request() const { return *request_; }
  const std::string& url() const { return url_; }
  const std::string& error() const { return error_; }
  Strings take_found_dependents() { return std::move(found_dependents_); }

 private:
  enum class State : std::uint8_t { idle, sending, waiting, receiving, ending };

  void answered() override;
  void failed(std::string cause, Retry retry) override;
  void expired() override;

  void begin_hop(std::string_view body);
  void write_message(const Url& url, std::string_view body);
  void submit();
  void take_response();
  bool goes_on();
  void judge();
  void judge_by(const std::vector<PreparedCheck>& checks, Inspection& inspection);
  void end_soon(std::string error);
  void end();
  Seconds deadline() const { return started_ + request_->request.timeout_s; }

  UserSession& session_;
  const PreparedRequest* request_ = nullptr;
  const Origin* home_ = nullptr;  ///< The only one that gets credentials.
  std::string url_;
  std::string error_;
  Strings found_dependents_;
  Seconds started_ = 0;
  Seconds late_s_ = 0;
  Seconds service_s_ = 0;
  State state_ = State::idle;
  std::uint8_t redirects_ = 0;
  std::uint8_t retries_ = 0;
  bool sent_ = false;
  bool turned_to_get_ = false;
  bool challenged_ = false;
};

}  // namespace muster::load
