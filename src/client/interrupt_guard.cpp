#include "client/interrupt_guard.h"

#include <cstdlib>

#include "base/error.h"
#include "base/time.h"
#include "platform/system.h"

namespace muster::client {
namespace {

constexpr Seconds same_signal_within_s = 1;

std::atomic<Seconds> signalled_at = -never;

bool was_just_signalled() { return steady_now() < signalled_at + same_signal_within_s; }

}  // namespace

InterruptGuard::InterruptGuard(std::function<void()> stop) {
  platform::set_interrupt_handler([this, stop = std::move(stop)] {
    if (was_just_signalled()) return;
    signalled_at = steady_now();
    const bool is_second = happened_.exchange(true);
    if (stop) {
      stop();
    } else if (is_second) {
      std::_Exit(static_cast<int>(ExitCode::cancelled));
    }
  });
}

InterruptGuard::~InterruptGuard() {
  // The repeat may be yet to come, while reports are written.
  const auto exit_unless_repeat = [] {
    if (!was_just_signalled()) std::_Exit(static_cast<int>(ExitCode::cancelled));
  };
  platform::set_interrupt_handler(was_just_signalled() ? exit_unless_repeat : std::function<void()>());
}

}  // namespace muster::client
