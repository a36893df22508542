#include "agent/run/host_pool.h"

#include <algorithm>
#include <random>
#include <thread>

#include "agent/environment/shutdown.h"
#include "agent/run/side_job.h"

namespace muster {
namespace {

constexpr std::size_t most_idle_hosts_in_a_slot = 3;

/// No two agents, and no two lives of one, may number a host alike. The numbers stay exact in JavaScript.
std::uint64_t first_host_number() {
  std::random_device source;
  return std::uniform_int_distribution<std::uint64_t>(0, std::uint64_t{1} << 48U)(source);
}

bool has_persistent_host(const HostSlot& host_slot) { return host_slot.host && host_slot.host->persistent(); }

}  // namespace

HostPool::HostPool(const AgentRun& run, const RunReporter& reporter, std::function<bool()> is_suspect)
    : run_(run),
      reporter_(reporter),
      processes_(first_host_number()),
      held_([this](std::vector<HostClosed> hosts) { send_proofs(std::move(hosts)); }, std::move(is_suspect)) {}

std::unique_ptr<HostSlot> HostPool::take_idle(const LiveSuite& suite, unsigned slot) {
  const std::scoped_lock lock(mutex_);
  auto& idle = idle_[slot];
  const auto found = std::ranges::find_if(idle, [&](const auto& host_slot) { return &host_slot->suite == &suite; });
  if (found == idle.end()) return nullptr;
  std::unique_ptr<HostSlot> host_slot = std::move(*found);
  idle.erase(found);
  return host_slot;
}

void HostPool::keep(std::unique_ptr<HostSlot> host_slot) {
  if (host_slot->attempt == 1) {
    const std::scoped_lock lock(mutex_);
    auto& idle = idle_[host_slot->slot.index];
    idle.push_front(std::move(host_slot));
    if (idle.size() <= most_idle_hosts_in_a_slot) return;
    host_slot = std::move(idle.back());
    idle.pop_back();
  }
  close(*host_slot, true);
}

void HostPool::process_ended(HostSlot& host_slot, bool ended_by_itself) {
  const HostClosed host{std::exchange(host_slot.process, 0), std::exchange(host_slot.exit_is_doubtful, false)};
  if (host.host == 0 || !ended_by_itself) return;
  if (!has_persistent_host(host_slot)) return prove({host});
  const std::scoped_lock lock(mutex_);
  host_slot.suite.ended_hosts.push_back(host);
}

void HostPool::test_ended_well(Seconds lasted_s) {
  if (!run_.agent.is_local) held_.doubt_for(time_of_doubt(run_.agent, lasted_s));
}

void HostPool::prove(std::vector<HostClosed> hosts) {
  if (run_.agent.is_local) return send_proofs(std::move(hosts));
  if (!hosts.empty()) held_.add(std::move(hosts));
}

void HostPool::send_proofs(std::vector<HostClosed> hosts) {
  if (run_.plan.agent_scripts.cleanup.empty()) {
    if (!hosts.empty()) run_.outbox.add(HostsClosed{run_.id, std::move(hosts)});
    return;
  }
  const std::scoped_lock lock(mutex_);
  awaiting_clean_up_.insert(awaiting_clean_up_.end(), hosts.begin(), hosts.end());
}

void HostPool::agent_cleaned_up(bool to_its_end) {
  const std::scoped_lock lock(mutex_);
  std::vector<HostClosed> hosts = std::exchange(awaiting_clean_up_, {});
  if (to_its_end && !hosts.empty()) run_.outbox.add(HostsClosed{run_.id, std::move(hosts)});
}

void HostPool::send_artifacts_soon(HostSlot& host_slot) {
  if (!host_slot.tray.has_attached()) return;
  if (!host_slot.sender) host_slot.sender = std::make_unique<net::Loop>();
  host_slot.sender->post(
      [this, &host_slot] { reporter_.send_artifacts(host_slot.suite.suite.name, host_slot.tray, false); });
}

void HostPool::send_artifacts(HostSlot& host_slot) {
  host_slot.sender.reset();  // It finishes the upload that it is in.
  // A host that lives on may still be writing to its folder.
  reporter_.send_artifacts(host_slot.suite.suite.name, host_slot.tray, !has_persistent_host(host_slot));
}

void HostPool::close(HostSlot& host_slot, bool orderly) {
  const Suite& suite = host_slot.suite.suite;
  SideJob job(run_, suite, "closing a test host", run_.aborted);
  try {
    const TimedPhase phase(reporter_, PhaseKind::tear_down, suite.name, host_slot.slot.index);
    if (host_slot.host && orderly && !run_.aborted.is_raised()) host_slot.host->close(job);
  } catch (const std::exception& error) {
    job.fail(error.what(), {});
  }
  process_ended(host_slot, orderly && !run_.aborted.is_raised() && !job.excuse());
  host_slot.host.reset();
  send_artifacts(host_slot);
}

void HostPool::close_idle_hosts() {
  {
    std::vector<std::jthread> closing;
    for (auto& [slot, idle] : idle_) {
      for (std::unique_ptr<HostSlot>& host_slot : idle) {
        if (has_persistent_host(*host_slot)) {
          closing.emplace_back([this, &host_slot] { close(*host_slot, true); });
        } else {
          close(*host_slot, true);
        }
      }
    }
  }
  idle_.clear();
  held_.wait_out([this] { return run_.aborted.is_raised(); });
}

void HostPool::close_runner(LiveSuite& suite) {
  SideJob job(run_, suite.suite, "cleaning up", run_.aborted);
  try {
    const TimedPhase phase(reporter_, PhaseKind::tear_down, suite.suite.name);
    if (suite.runner && !run_.aborted.is_raised()) suite.runner->close(job);
  } catch (const std::exception& error) {
    job.fail(error.what(), {});
  }
  if (suite.tray) reporter_.send_artifacts(suite.suite.name, *suite.tray);
  if (!run_.aborted.is_raised() && !job.excuse()) prove(std::move(suite.ended_hosts));
}

}  // namespace muster
