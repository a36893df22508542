#include "agent/agent.h"

#include <fmt/core.h>

#include <random>

#include "agent/connection/compatibility.h"
#include "agent/environment/displays.h"
#include "agent/environment/probe.h"
#include "agent/environment/scripts.h"
#include "base/log.h"
#include "base/repeating.h"
#include "files/agent_cache.h"
#include "files/housekeeper.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/upkeep.h"
#include "protocol/versions.h"

namespace muster {
namespace {

constexpr Seconds first_pause_s = 0.1;
constexpr Seconds longest_pause_s = 2;
constexpr Seconds patience_in_a_pool_s = 60;

Hello introduce(const Identity& identity) {
  Hello hello{identity.slots.value_or(platform::usable_cpus()), identity.weight, basic_attributes()};
  add_installed_software(hello.attributes);
  if (identity.display != "none") hello.attributes["display"] = {identity.display};
  if (identity.display == "desktop") hello.attributes["interactive"];
  state_attributes(hello.attributes, identity.attributes);
  return hello;
}

}  // namespace

bool Agent::run() {
  platform::create_private_folder(options_.data_folder);
  const std::optional<platform::Handle> lock = platform::try_lock(options_.data_folder / "agent.lock");
  if (!lock)
    throw InputError("another agent is using " + options_.data_folder.string(), "give each agent its own --data");

  Identity identity;
  // An agent of a pool costs money and is easily replaced, so it does not outlast its controller.
  const Seconds give_up_at = options_.pool ? steady_now() + patience_in_a_pool_s : never;
  if (!persist([&] { identity = establish_identity(options_); }, give_up_at)) return false;
  const net::Controllers controllers = controllers_of(identity.credential);
  AgentContext agent_context{identity.name,
                             fs::absolute(options_.data_folder),
                             environment_for_tests(platform::environment_without_lab_secrets()),
                             [controllers] { return controllers.client(); },
                             false,
                             identity.display == "xvfb"};
  agent_context.is_in_pool = options_.pool.has_value();
  if (agent_context.has_virtual_displays) check_xvfb(agent_context.environment);
  std::optional<AwakeDesktop> desktop;
  if (identity.display == "desktop") desktop.emplace(agent_context.environment);
  for (const std::string& line : run_pending_clean_ups(agent_context)) log_warning(line);
  Housekeeper housekeeper;
  housekeeper.start([&agent_context, most_bytes = parse_size(identity.cache_size)](const std::stop_token& stop) {
    platform::remove_abandoned_folders();
    AgentCache(agent_context.folder).trim(most_bytes, stop);
    platform::release_free_memory();
  });
  agent_context.tidy_soon = [&housekeeper] { housekeeper.nudge(); };
  const Hello hello = introduce(identity);
  for (bool follows_expired = false;; follows_expired = true) {
    Session session(agent_context, hello, follows_expired);
    const std::unique_ptr<Agent, void (*)(Agent*)> forget_session(this,
                                                                  [](Agent* agent) { agent->set_session(nullptr); });
    set_session(&session);
    const Session::End end = serve(session, controllers, agent_context.name, affordable_slots(hello.slots));
    if (end != Session::End::expired) return end == Session::End::restart;
    if (options_.pool) throw Error("the controller has not answered in time, so this agent leaves its pool");
  }
}

Session::End Agent::serve(Session& session, const net::Controllers& controllers, const std::string& name,
                          std::uint32_t slots) {
  const std::string target = fmt::format("/api/v1/link?{}&instance={}", protocol_query(), instance_);
  for (;;) {
    std::shared_ptr<net::Link> link;
    const auto dial = [&] {
      try {
        if (!session.has_expired()) link = controllers.dial_link(network_, target);
      } catch (const net::Refused& refusal) {
        if (refusal.code() == ExitCode::bad_input) check_protocols(controllers);
        throw;
      }
    };
    if (!persist(dial)) return Session::End::left;
    if (!link) return Session::End::expired;
    std::future<Session::Parting> parted = session.use(link);
    const net::Endpoint& controller = controllers.current();
    log_info(fmt::format("{} is connected to {} with {}", name, controller.address.text(), counted(slots, "slot")));
    platform::release_free_memory();
    const Session::Parting parting = parted.get();
    if (parting.end != Session::End::disconnected) return parting.end;
    log_warning("lost the controller: " + parting.reason);
    controllers.doubt(controller);
    if (!pause(first_pause_s)) return Session::End::left;
  }
}

void Agent::set_session(Session* session) {
  const std::scoped_lock lock(mutex_);
  session_ = session;
  if (session != nullptr && stopping_) session->leave();
}

bool Agent::persist(const std::function<void()>& attempt, Seconds give_up_at) {
  std::string last_failure;
  bool stopped = false;
  const auto is_transient = [&](const Error& error) {
    if (error.code() == ExitCode::bad_input || steady_now() > give_up_at) return false;
    if (std::exchange(last_failure, error.what()) != error.what()) log_warning(last_failure + "; trying again");
    return true;
  };
  const auto pause_unless_stopped = [&](Seconds pause_s) {
    stopped = !pause(pause_s);
    return !stopped;
  };
  try {
    retry({first_pause_s, longest_pause_s, never, pause_unless_stopped}, is_transient, attempt);
  } catch (const Error&) {
    if (!stopped) throw;
  }
  return !stopped;
}

bool Agent::pause(Seconds duration) {
  // The jitter keeps a whole lab from dialling a restarted controller at once.
  std::random_device seed;
  const std::chrono::duration<Seconds> jittered(duration * std::uniform_real_distribution(0.5, 1.5)(seed));
  std::unique_lock lock(mutex_);
  return !stopped_.wait_for(lock, jittered, [&] { return stopping_; });
}

void Agent::stop() {
  const std::scoped_lock lock(mutex_);
  stopping_ = true;
  if (session_ != nullptr) session_->leave();
  stopped_.notify_all();
}

}  // namespace muster
