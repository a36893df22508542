#include "controller/hub/followers.h"

#include <utility>

namespace muster {

void Followers::add(RunId run, bool attended, Seconds now) {
  runs_.push_back(run);
  if (attended) looked_at_[run] = now;
}

void Followers::remove(RunId run) {
  std::erase(runs_, run);
  looked_at_.erase(run);
}

void Followers::saw_client(RunId run, Seconds now) {
  if (const auto found = looked_at_.find(run); found != looked_at_.end()) found->second = now;
}

void Followers::excuse_all(Seconds now) {
  for (auto& [run, looked_at] : looked_at_) looked_at = now;
}

void Followers::watch(RunId run, std::uint64_t commits_seen, std::function<void()> wake) {
  if (commits_seen == commits_) {
    watchers_.emplace(run, std::move(wake));
  } else {
    wake();
  }
}

void Followers::committed(RunId run) {
  ++commits_;
  while (const auto watcher = watchers_.extract(run)) watcher.mapped()();
}

std::vector<RunId> Followers::tick(Seconds now) {
  const bool was_frozen = now - std::exchange(ticked_at_, now).value_or(now) > patience_s_ / 2;
  if (was_frozen) excuse_all(now);
  for (const auto& [run, wake] : std::exchange(watchers_, {})) wake();
  std::vector<RunId> abandoned;
  for (const auto& [run, looked_at] : looked_at_) {
    if (now > looked_at + patience_s_) abandoned.push_back(run);
  }
  return abandoned;
}

}  // namespace muster
