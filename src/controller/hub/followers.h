#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>
#include "model/run/events.h"

namespace muster {

/// The clients that follow live runs: who waits for news, and whose client has gone. Only the hub's thread uses it.
class Followers {
 public:
  explicit Followers(Seconds patience_s) : patience_s_(patience_s) {}

  /// A run that is not `attended` never lacks its client.
  void add(RunId run, bool attended, Seconds now);
  void remove(RunId run);
  const std::vector<RunId>& runs() const { return runs_; }

  void saw_client(RunId run, Seconds now);
  void excuse_all(Seconds now);

  /// Rises with each commit of a run's events.
  std::uint64_t commits() const { return commits_; }

  /// Calls `wake` at the run's next commit or the next tick, or at once if there have been more than `commits_seen`.
  void watch(RunId run, std::uint64_t commits_seen, std::function<void()> wake);
  void committed(RunId run);

  /// Returns the runs whose clients have not looked for too long.
  std::vector<RunId> tick(Seconds now);

 private:
  Seconds patience_s_;
  std::vector<RunId> runs_;
  std::map<RunId, Seconds> looked_at_;
  std::multimap<RunId, std::function<void()>> watchers_;
  std::uint64_t commits_ = 0;
  std::optional<Seconds> ticked_at_;
};

}  // namespace muster
