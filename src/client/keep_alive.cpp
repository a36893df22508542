#include "client/keep_alive.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/repeating.h"

namespace muster::client {
namespace {

constexpr Seconds keep_alive_period_s = 2;
constexpr int beyond_all_events = 2'000'000'000;

}  // namespace

KeepAlive::KeepAlive(const Connection& connection, std::string run, std::function<bool()> is_interrupted)
    : connection_(connection),
      run_(std::move(run)),
      is_interrupted_(std::move(is_interrupted)),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void KeepAlive::watch(const std::stop_token& stop) {
  std::unique_ptr<net::Transport> transport;
  while (pause_for(keep_alive_period_s, stop)) {
    if (steady_now() < away_since_ + 1) continue;
    try {
      if (!transport) transport = connection_.connect();
      if (is_interrupted_()) transport->call("POST", fmt::format("/api/v1/runs/{}/cancel", run_));
      transport->call("GET", fmt::format("/api/v1/runs/{}/events?from={}", run_, beyond_all_events));
    } catch (const Error&) {
      transport.reset();  // The client finds out what is wrong when it next asks.
    }
  }
}

}  // namespace muster::client
