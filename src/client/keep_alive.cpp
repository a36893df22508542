#include "client/keep_alive.h"

#include <fmt/core.h>

#include <condition_variable>
#include <mutex>

#include "base/error.h"

namespace muster::client {
namespace {

constexpr std::chrono::seconds keep_alive_period{2};
constexpr int beyond_all_events = 2'000'000'000;

}  // namespace

KeepAlive::KeepAlive(const Connection& connection, std::string run, std::function<bool()> is_interrupted)
    : connection_(connection),
      run_(std::move(run)),
      is_interrupted_(std::move(is_interrupted)),
      thread_([this](const std::stop_token& stop) { watch(stop); }) {}

void KeepAlive::watch(const std::stop_token& stop) {
  std::unique_ptr<net::Transport> transport;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  std::condition_variable_any stopped;
  while (!stopped.wait_for(lock, stop, keep_alive_period, [&] { return stop.stop_requested(); })) {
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
