#include "runners/toolchain/shared_deaths.h"

#include <fmt/core.h>

#include <algorithm>

namespace muster {

void SharedDeaths::add(Strings running, const HostEnd& end) {
  const std::scoped_lock lock(mutex_);
  if (running.size() == 1) {
    std::erase_if(unexplained_, [&](const Death& death) { return std::ranges::count(death.suspects, running[0]) > 0; });
  } else if (!running.empty()) {
    unexplained_.push_back({std::move(running), end});
  }
}

void SharedDeaths::report(Job& job) {
  const std::scoped_lock lock(mutex_);
  for (const Death& death : std::exchange(unexplained_, {})) {
    job.fail(fmt::format("the process {} while these ran side by side, and under none of them alone: {}", death.end.how,
                         join(death.suspects, ", ")),
             death.end.output);
  }
}

}  // namespace muster
