#include "agent/connection/file_calls.h"

#include <fmt/core.h>

#include "base/repeating.h"
#include "platform/mishaps.h"

namespace muster {
namespace {

constexpr Seconds pause_for_database_s = 0.5;

/// However long the controller is without its database, that must not cost a run its files.
std::string post_patiently(net::Transport& controller, const std::string& target, const std::string& body,
                           const StopSignal& stop) {
  const Backoff backoff{.first_pause_s = pause_for_database_s,
                        .pause = [&](Seconds pause_s) { return stop.wait({}, steady_now() + pause_s); }};
  const auto is_paused = [](const Error& error) { return dynamic_cast<const net::Paused*>(&error) != nullptr; };
  return retry(backoff, is_paused, [&] { return controller.call("POST", target, body, net::binary_type); });
}

BlobCall calls_to(const AgentContext& agent_context, std::string target, const StopSignal& stop) {
  return [&agent_context, &stop, target = std::move(target),
          controller = std::shared_ptr<net::Transport>()](const std::string& body) mutable {
    if (!controller) controller = agent_context.connect();
    try {
      return post_patiently(*controller, target, body, stop);
    } catch (const Error& error) {
      // Waiting would free nothing, since the other slots are waiting too.
      const bool is_short = platform::is_short_of_descriptors();
      if (is_short) platform::record_mishap(platform::Mishap::shortage, "Muster is at its limit of open files");
      if (!stop.is_raised() && !agent_context.is_local && !is_short) throw;
      throw TransferAbandoned(error.what(), error.hint());
    }
  };
}

}  // namespace

BlobCall fetch_shipped_files(const AgentContext& agent_context, RunId run, const StopSignal& stop) {
  return [&stop,
          fetch = calls_to(agent_context, fmt::format("/api/v1/runs/{}/files/fetch", run), stop)](std::string query) {
    if (stop.is_raised()) throw TransferAbandoned("the run was stopped");
    return fetch(std::move(query));
  };
}

BlobCall fetch_partial_results(const AgentContext& agent_context, RunId run, const StopSignal& stop) {
  return calls_to(agent_context, fmt::format("/api/v1/runs/{}/partial-results/fetch", run), stop);
}

BlobCall call_about_records(const AgentContext& agent_context, RunId run, const std::string& name,
                            const StopSignal& stop) {
  return calls_to(agent_context, fmt::format("/api/v1/runs/{}/records/{}", run, name), stop);
}

BlobCall put_artifacts(const AgentContext& agent_context, RunId run, const StopSignal& stop) {
  return calls_to(agent_context, fmt::format("/api/v1/runs/{}/artifacts", run), stop);
}

}  // namespace muster
