#pragma once

#include <string>

#include "load/engine/user/session.h"

namespace muster::load {

class MessageStream;

/// Gets one request's response, through any redirects, and judges it. It never calls back from inside `start`.
class Fetch final : public Exchange, private Timer {
 public:
  explicit Fetch(UserSession& session) : Timer(session.client.loop), session_(session) {}

  /// `page` is for a dependent, and `found_url` for one that the page named.
  void start(const PreparedRequest& request, Seconds late_s, const Fetch* page = nullptr,
             std::string_view found_url = {});

  void open_stream(const PreparedRequest& request, Seconds late_s, MessageStream& stream);

  /// Ends it as an error that took as long as it has waited.
  void cut_off();

  /// Applies the rules that wait for the page's dependents, and counts the request.
  void record(Seconds page_time_s);
  Inspection inspect(Seconds page_time_s = 0);

  bool is_busy() const { return state_ != State::idle; }
  const PreparedRequest& request() const { return *request_; }
  const std::string& url() const { return url_; }
  const std::string& error() const { return error_; }
  bool timed_out() const { return timed_out_; }

  /// False if its values made no request, which `error` then explains.
  bool was_built() const { return built_ || error_.empty(); }
  Strings take_found_dependents() { return std::move(found_dependents_); }

 private:
  enum class State : std::uint8_t { idle, sending, waiting, receiving, ending };

  void answered() override;
  void held_back(Seconds time_s) override;
  void failed(std::string cause, Retry retry) override;
  void expired() override;

  void begin(const PreparedRequest& request, Seconds late_s, std::string_view found_url);
  void find_home();
  bool gets_credentials(bool of_the_test) const;
  void refuse_to_leak_body(const Url& to) const;
  void write_credentials(const Url& url);
  void write_proxy_authorization(bool asks_proxy);
  bool answers_challenge();
  std::string hop_name() const;
  Observation observation() const;
  Pool& pool() const;
  void give_up(std::string error);
  void begin_hop(std::string_view body);
  void write_message(const Url& url, std::string_view body);
  void submit();
  void take_response();
  bool goes_on();
  void judge();

  void end_soon(std::string error);
  void end();
  Seconds deadline() const { return started_ + request_->request.timeout_s; }

  UserSession& session_;
  const PreparedRequest* request_ = nullptr;
  const Origin* home_ = nullptr;        ///< The only one that gets credentials.
  const Origin* test_home_ = nullptr;   ///< If not null, the only one that gets the test's credentials.
  const Origin* named_home_ = nullptr;  ///< Of the latest request whose server the test itself chose.
  MessageStream* stream_ = nullptr;
  std::string url_;
  std::string error_;
  Strings found_dependents_;
  Seconds started_ = 0;
  Seconds late_s_ = 0;
  Seconds service_s_ = 0;
  State state_ = State::idle;
  std::uint8_t redirects_ = 0;
  std::uint32_t refusals_ = 0;
  std::uint8_t retries_ = 0;
  bool is_dependent_ = false;
  bool built_ = false;
  bool timed_out_ = false;
  bool is_judged_ = false;
  bool turned_to_get_ = false;
  bool challenged_ = false;
};

}  // namespace muster::load
