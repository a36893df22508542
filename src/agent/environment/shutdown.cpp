#include "agent/environment/shutdown.h"

#include <algorithm>
#include <mutex>
#include <thread>

#include "platform/mishaps.h"
#include "platform/upkeep.h"

namespace muster {
namespace {

constexpr Seconds between_signals_s = 2;

// A test may catch the signal and fail in the usual way. So even a failure with no signs waits a moment, but failures
// share that moment, and it comes seldom enough that no number of them costs a run over a twentieth of its time.
constexpr Seconds moment_s = 0.1;
constexpr Seconds between_moments_s = 2;

// A shutdown mostly meets long tests, and those can afford more of a wait.
constexpr double share_of_own_time = moment_s / between_moments_s;

Seconds end_of_moment() {
  static std::mutex mutex;
  static Seconds began_at = -never;
  const std::scoped_lock lock(mutex);
  if (steady_now() > began_at + between_moments_s) began_at = steady_now();
  return began_at + moment_s;
}

bool shows_signs(const Failure& failure) {
  platform::thaw_supervisors();  // It also notices those that a signal has ended.
  // A process that is not Muster's own child shows its end only in what its framework or shell says.
  return platform::is_terminating() ||
         failure.mentions({"SIGTERM", "status 143", "code 143", "Terminated\n", "was lost with the process"}) ||
         platform::mishap_since(platform::Mishap::outside_kill, steady_now() - between_signals_s);
}

}  // namespace

Seconds time_of_doubt(const AgentContext& agent_context, Seconds lasted_s) {
  if (agent_context.is_local) return 0;
  return std::min(std::max(lasted_s * share_of_own_time, std::min(lasted_s, moment_s)), between_signals_s);
}

bool has_signs_against(Seconds ended_at) {
  return steady_now() < ended_at + between_signals_s &&
         platform::mishap_since(platform::Mishap::outside_kill, steady_now() - between_signals_s);
}

bool outlives(const AgentContext& agent_context, Seconds lasted_s) {
  std::this_thread::sleep_for(std::chrono::duration<Seconds>(time_of_doubt(agent_context, lasted_s)));
  return !platform::is_terminating();
}

bool is_shutting_down(const AgentContext& agent_context, const StopSignal& stop, const Failure& failure) {
  if (stop.is_raised()) return true;
  const Seconds failed_at = steady_now();
  // A local run that is ended is cancelled whatever its tests did, and somebody is waiting for it.
  if (!agent_context.is_local) {
    const Seconds earned_s = std::min(failure.lasted_s * share_of_own_time, between_signals_s);
    stop.wait({}, std::max(end_of_moment(), failed_at + earned_s));
  }
  if (shows_signs(failure) || (agent_context.is_in_pool && failure.is_death))
    stop.wait({}, failed_at + between_signals_s);
  return stop.is_raised() || platform::is_terminating();
}

}  // namespace muster
