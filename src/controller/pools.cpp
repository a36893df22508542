#include "controller/pools.h"

#include <fmt/core.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "base/crypto.h"
#include "base/log.h"
#include "base/repeating.h"

namespace muster {
namespace {

constexpr Seconds between_passes_s = 0.1;
constexpr std::size_t name_bytes = 4;
constexpr std::size_t token_bytes = 20;
constexpr std::size_t lab_mark_digits = 8;
constexpr std::size_t longest_reason = 500;

std::string on_one_line(const std::string& reason) {
  Strings words = split(replace_all(replace_all(reason, "\n", " "), "\t", " "), ' ');
  std::erase(words, "");
  return printable_line(valid_utf8(join(words, " ").substr(0, longest_reason)));
}

}  // namespace

std::string new_name_in(const AgentPool& pool) { return pool.name + "-" + random_hex(name_bytes); }

class Pools::Keeper {
 public:
  Keeper(Hub& hub, pools::Settings settings) : hub_(hub), settings_(std::move(settings)) { publish(); }

  const pools::Settings& settings() const { return settings_; }

  void start(const Lab& lab) {
    lab_ = lab;
    // Labs that share a cluster must not take each other's jobs for orphans.
    lab_prefix_ = fmt::format("muster-{}-", lab.token_without_secret({}).fingerprint.substr(0, lab_mark_digits));
    const std::string prefix = lab_prefix_ + settings_.pool.name + "-";
    if (settings_.engine == "nomad") engine_ = pools::nomad_engine(settings_, prefix);
    if (settings_.engine == "kubernetes") engine_ = pools::kubernetes_engine(settings_, prefix);
    if (settings_.engine == "slurm") engine_ = pools::slurm_engine(settings_);
    thread_ = std::jthread([this](const std::stop_token& stop) { work(stop); });
  }

  PoolStatus status() const {
    const std::scoped_lock lock(mutex_);
    return status_;
  }

  std::optional<std::string> holder_of(const std::string& hash) const {
    const std::scoped_lock lock(mutex_);
    const auto found = holders_.find(hash);
    return found == holders_.end() ? std::nullopt : std::optional(found->second);
  }

  /// One pool's name may be the start of another's.
  bool owns(const std::string& agent) const {
    const std::string& pool = settings_.pool.name;
    return agent.starts_with(pool + "-") && agent.size() == pool.size() + 1 + (2 * name_bytes) &&
           agent.find_first_not_of("0123456789abcdef", pool.size() + 1) == std::string::npos;
  }

 private:
  void work(const std::stop_token& stop) {
    do {
      warn_of_errors([&] { pass(stop); });
    } while (pause_for(between_passes_s, stop));
  }

  void log_trouble(const std::string& text) const {
    log_warning(fmt::format("pool {}: {}", settings_.pool.name, text));
  }

  void warn_of_errors(const std::function<void()>& task) const {
    try {
      task();
    } catch (const std::exception& error) {
      log_trouble(on_one_line(error.what()));
    }
  }

  void pass(const std::stop_token& stop) {
    // A controller that has been replaced would take its successor's jobs for orphans.
    const auto may_act = [&] { return !stop.stop_requested() && lab_.leads(); };
    if (!may_act()) return;
    if (reconciler_.is_listing_due(steady_now())) list_jobs();
    const pools::Steps steps = reconciler_.decide(
        hub_.with_roster([&](Roster& roster) { return roster.survey(settings_.pool.name); }), steady_now());
    publish();
    for (const std::string& name : steps.dismiss)
      hub_.with_roster([&](Roster& roster) { return roster.dismiss(name); });
    for (const std::string& name : steps.forget) hub_.with_roster([&](Roster& roster) { return roster.forget(name); });
    for (const std::string& name : steps.stop) {
      if (may_act()) warn_of_errors([&] { engine_->stop(lab_prefix_ + name); });
    }
    for (std::uint32_t count = 0; count < steps.start && may_act(); ++count) {
      if (!start_agent()) break;
    }
    publish();
  }

  void list_jobs() {
    pools::Jobs own;
    try {
      for (const auto& [job, state] : engine_->list()) {
        if (job.starts_with(lab_prefix_) && owns(job.substr(lab_prefix_.size())))
          own[job.substr(lab_prefix_.size())] = state;
      }
    } catch (const std::exception& error) {
      return reconciler_.listing_failed(on_one_line(error.what()), steady_now());
    }
    for (const std::string& name : reconciler_.listed(std::move(own), steady_now()))
      warn_of_errors([&] { reconciler_.explained(name, on_one_line(engine_->explain(lab_prefix_ + name))); });
  }

  bool start_agent() {
    const AgentPool& pool = settings_.pool;
    const std::string name = new_name_in(pool);
    Token token = lab_.token_without_secret(settings_.controller);  // A standby may have come since the last.
    token.secret = random_hex(token_bytes);
    {
      const std::scoped_lock lock(mutex_);
      holders_[sha256(token.secret)] = name;
    }
    Strings command = settings_.command;
    command.insert(command.end(), {"--pool", pool.name});
    try {
      engine_->start(lab_prefix_ + name, command, token.text());
    } catch (const std::exception& error) {
      // An engine may quote the request that it refuses.
      reconciler_.start_failed(on_one_line(replace_all(error.what(), token.secret, "SECRET")), steady_now());
      return false;
    }
    log_info(fmt::format("asked {} for {}", settings_.engine, name));
    reconciler_.started(name, steady_now());
    return true;
  }

  void publish() {
    const AgentPool& pool = reconciler_.pool();
    const AgentPool before = status_.pool;  // Only this thread changes it.
    {
      // First, so that whoever hears of a failure from a run finds it here too.
      const std::scoped_lock lock(mutex_);
      status_ = {pool, settings_.engine, reconciler_.counts()};
      std::erase_if(holders_, [&](const auto& holder) { return !reconciler_.awaits(holder.second); });
    }
    if (pool.failed_at > before.failed_at) log_trouble(pool.reason);
    if (pool.name != before.name || pool.reason != before.reason || pool.failed_at != before.failed_at)
      hub_.set_pool(pool);
  }

  Hub& hub_;
  const pools::Settings settings_;
  pools::Reconciler reconciler_{settings_};
  std::unique_ptr<pools::Engine> engine_;
  Lab lab_;
  std::string lab_prefix_;

  mutable std::mutex mutex_;
  PoolStatus status_;
  StringMap holders_;  ///< Agents' names, by the hashes of their secrets.
  std::jthread thread_;
};

std::string_view PoolStatus::state() const {
  if (pool.keeps_failing) return "failing";
  return counts.failures > 0 ? "retrying" : "ok";
}

Pools::Pools(Hub& hub, const std::vector<pools::Settings>& settings) : hub_(hub) {
  keepers_.reserve(settings.size());
  for (const pools::Settings& pool : settings) keepers_.push_back(std::make_unique<Keeper>(hub, pool));
}

Pools::~Pools() = default;

void Pools::start(const Lab& lab) {
  for (const AgentState& member : hub_.fleet()) {
    const auto is_its = [&](const auto& keeper) { return keeper->settings().pool.name == member.profile.pool; };
    // The agents of a pool that is no longer configured are turned away, and so exit.
    if (!member.profile.pool.empty() && std::ranges::none_of(keepers_, is_its))
      hub_.with_roster([&](Roster& roster) { return roster.forget(member.profile.name); });
  }
  for (const auto& keeper : keepers_) keeper->start(lab);
}

std::vector<PoolStatus> Pools::statuses() const {
  std::vector<PoolStatus> all(keepers_.size());
  std::ranges::transform(keepers_, all.begin(), [](const auto& keeper) { return keeper->status(); });
  return all;
}

std::optional<std::string> Pools::holder_of(const std::string& secret) const {
  for (const auto& keeper : keepers_) {
    if (std::optional<std::string> holder = keeper->holder_of(sha256(secret))) return holder;
  }
  return std::nullopt;
}

const AgentPool& Pools::pool_of(const std::string& agent) const {
  const auto found = std::ranges::find_if(keepers_, [&](const auto& keeper) { return keeper->owns(agent); });
  if (found == keepers_.end()) throw InputError(agent + " is in no pool");
  return (*found)->settings().pool;
}

const AgentPool& Pools::external_pool(const std::string& pool) const {
  Strings names;
  for (const auto& keeper : keepers_) {
    const pools::Settings& settings = keeper->settings();
    names.push_back(settings.pool.name);
    if (settings.pool.name != pool) continue;
    if (settings.is_external()) return settings.pool;
    throw InputError(fmt::format("the controller starts the agents of the pool {} itself", pool),
                     "for agents that something else starts, add a pool with engine = \"external\"");
  }
  throw InputError(fmt::format("there is no pool \"{}\"", pool),
                   names.empty() ? "add a [[pool]] to the controller's controller.toml" : suggestion(pool, names));
}

}  // namespace muster
