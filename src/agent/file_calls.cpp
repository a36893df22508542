#include "agent/file_calls.h"

#include <fmt/core.h>

namespace muster {
namespace {

BlobCall calls_to(const Site& site, std::string target, const StopSignal& stop) {
  return [&site, &stop, target = std::move(target),
          controller = std::shared_ptr<net::Transport>()](std::string body) mutable {
    if (!controller) controller = site.connect();
    try {
      return controller->call("POST", target, std::move(body), net::binary_type);
    } catch (const Error& error) {
      if (!stop.is_raised() && !site.is_local) throw;
      throw Error(error.what(), error.hint(), ExitCode::cancelled);  // So that it is not tried again.
    }
  };
}

}  // namespace

BlobCall fetch_shipped_files(const Site& site, RunId run, const StopSignal& stop) {
  return [&stop, fetch = calls_to(site, fmt::format("/api/v1/runs/{}/files/fetch", run), stop)](std::string query) {
    if (stop.is_raised()) throw Error("the run was stopped", {}, ExitCode::cancelled);
    return fetch(std::move(query));
  };
}

BlobCall put_artifacts(const Site& site, RunId run, const StopSignal& stop) {
  return calls_to(site, fmt::format("/api/v1/runs/{}/artifacts", run), stop);
}

}  // namespace muster
