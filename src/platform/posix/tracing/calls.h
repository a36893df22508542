#pragma once

// The system calls that bear on what a process takes in, and what each of them means.

#include <linux/seccomp.h>

#include <functional>
#include <span>

#include "platform/tracing.h"

namespace muster::platform {

class WaitingCall;

struct WatchedCall {
  int number;
  void (*interpret)(const WaitingCall& call);
};

std::span<const WatchedCall> watched_calls();

/// Tells `see` of all that a waiting call is about to do.
void interpret(const seccomp_notif& notification, const std::function<void(const Access&)>& see);

}  // namespace muster::platform
