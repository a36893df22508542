#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "load/engine/recorder.h"
#include "load/http/connection.h"
#include "load/script/program.h"

namespace muster::load {

/// A request that has ended, for `muster load --once`.
struct Trace {
  std::string name;
  unsigned status = 0;
  Seconds time_s = 0;
  std::string error;
  ErrorSample detail;
};

using Tracer = std::function<void(const Trace&)>;

class Fetch;

/// A user, as its requests see it.
class UserSession {
 public:
  UserSession(Client& shared, const Program& script, const Recorder& counter, const Tracer& tracer)
      : client(shared), program(script), recorder(counter), trace(tracer), scope(script.new_scope()) {}
  virtual ~UserSession() = default;

  virtual void fetched(Fetch& fetch) = 0;
  virtual void message_ended() = 0;

  /// The generator has made it wait, which is no part of the time of its page, transactions or test.
  virtual void held_back(Seconds time_s) = 0;

  /// The time that decides to which window and stage something belongs.
  Seconds attributed_time(Seconds started) const { return planned_start.value_or(started); }

  /// Tells the tracer of a failure, and gives `series` a sample of it if there is room.
  void report_failure(Trace failure, Series* series, std::string_view request, Response* response) const;

  std::string without_secrets(std::string_view text) const;
  bool holds_secret(const std::string& text) const;

  Client& client;
  const Program& program;
  const Recorder& recorder;
  const Tracer& trace;
  Pool* pool = nullptr;
  Scope scope;
  CookieJar cookies;
  ResponseCache cache;
  std::vector<const Origin*> challengers;  ///< The servers that have asked it for credentials.
  std::uint32_t browser = 0;
  std::optional<Seconds> planned_start;  ///< Of its iteration, under a rate.
  const Network* network = nullptr;
  Seconds uplink_free_at = 0;
  Seconds downlink_free_at = 0;

 private:
  Strings secrets() const;
};

}  // namespace muster::load
