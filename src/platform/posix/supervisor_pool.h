#pragma once

#include <sys/types.h>

#include <map>
#include <mutex>
#include <vector>

#include "platform/io.h"

namespace muster::platform {

/// This process's supervisors, each known by its socket. Any thread may call it.
class SupervisorPool {
 public:
  /// An idle one, or a new one that watches `deadman`. Throws Error if none can be started.
  Handle take(NativeHandle deadman);
  void give_back(Handle supervisor);

  /// Kills one that has died or does not answer, and all that it had started.
  void discard(Handle supervisor);

  /// Lets those go on that a signal has stopped.
  void thaw();
  void dismiss_idle();

 private:
  Handle start(NativeHandle deadman);
  void reap();

  std::mutex mutex_;
  std::vector<Handle> idle_;
  std::map<pid_t, NativeHandle> started_;  ///< Until they are reaped, so these ids are nobody else's.
};

}  // namespace muster::platform
