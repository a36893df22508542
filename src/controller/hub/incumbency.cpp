#include "controller/hub/incumbency.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/log.h"
#include "protocol/lease_state.h"

namespace muster {
namespace {

// What a dead agent had sent may still arrive for a moment.
constexpr Seconds proof_of_life_after_s = 1.5 * heartbeat_s;
constexpr Seconds proof_of_death_after_s = 4 * heartbeat_s;
constexpr Seconds question_forgotten_after_s = 60;

// Copies of a running virtual machine share even the process's name, and show only by taking turns.
constexpr Seconds least_between_redials_s = 5;

}  // namespace

void Incumbency::admit(const std::string& name, const std::string& instance, bool is_linked, Seconds now) {
  if (is_linked) {
    if (instance != instance_ || now < replaced_at_ + least_between_redials_s) contest(name, instance, now);
    replaced_at_ = now;
  }
  instance_ = instance;
  asking_since_.clear();
}

void Incumbency::contest(const std::string& name, const std::string& instance, Seconds now) {
  std::erase_if(asking_since_, [&](const auto& asking) { return now > asking.second + question_forgotten_after_s; });
  const Seconds since = asking_since_.try_emplace(instance, now).first->second;
  if (heard_at_ > since + proof_of_life_after_s) {
    asking_since_.erase(instance);
    const std::string cause = fmt::format(
        "two agents have the identity of \"{}\", as when a data folder is copied or a machine cloned, and the other is "
        "connected",
        name);
    log_warning("refused an agent: " + cause);
    throw InputError(cause, "give this one its own with `muster agent --rejoin --name NAME --join TOKEN`");
  }
  if (now < since + proof_of_death_after_s) throw Error(fmt::format("an agent named \"{}\" is still connected", name));
}

}  // namespace muster
