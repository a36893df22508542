#include "cli/stop_handler.h"

#include <atomic>
#include <cstdlib>

#include "base/error.h"
#include "base/time.h"
#include "platform/system.h"

namespace muster::cli {
namespace {

constexpr Seconds same_signal_within_s = 1;

std::atomic<Seconds> signalled_at = -never;

bool was_just_signalled() { return steady_now() < signalled_at + same_signal_within_s; }

}  // namespace

StopHandler::StopHandler(std::function<void()> stop) {
  platform::set_interrupt_handler([stop = std::move(stop)] {
    if (was_just_signalled()) return;
    signalled_at = steady_now();
    stop();
  });
}

StopHandler::~StopHandler() {
  // The repeat may be yet to come, while reports are written.
  const auto exit_unless_repeat = [] {
    if (!was_just_signalled()) std::_Exit(static_cast<int>(ExitCode::cancelled));
  };
  platform::set_interrupt_handler(was_just_signalled() ? exit_unless_repeat : std::function<void()>());
}

}  // namespace muster::cli
