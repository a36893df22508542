#include "agent/execution/lease_worker.h"

#include <fmt/core.h>

#include "agent/environment/deployment.h"
#include "agent/execution/lease_batch.h"
#include "agent/execution/lister.h"
#include "base/log.h"
#include "platform/mishaps.h"

namespace muster {

LeaseEnded LeaseWorker::work() {
  LeaseEnded ended{.lease = lease_.id};
  const auto hosts_stay = run_.hosts().keep_open();
  run_.reporter().phase_ended(
      {.kind = PhaseKind::queueing, .started_at = unix_now() - lease_.queued_s, .duration_s = lease_.queued_s});
  std::unique_ptr<HostSlot> host_slot;
  if (run_.is_aborted() || pause_if_disk_is_full(run_.run())) return {.lease = lease_.id, .handed_back = true};
  try {
    const Seconds began = steady_now();
    host_slot = run_.take_host_slot(lease_, slot_);
    control_.watch_disks(host_slot->suite);
    const bool is_discovery = lease_.tests.empty();
    const bool may_run = !is_discovery && Lister(lease_, *host_slot, run_, control_).confirm();
    ended.preparing_s = steady_now() - began;
    if (may_run) run_tests(*host_slot, ended);
    if (is_discovery) discover(*host_slot);
    run_.hosts().keep(std::move(host_slot));
  } catch (const std::exception& error) {
    handle_error(error, host_slot.get(), ended);
  }
  if (!ended.unable.empty()) control_.is_excused({0, true, ended.unable, ended.output});
  // A disk that is too small for the run's files is no fault of its tests.
  if (!control_.is_stopped() && Failure{.message = ended.unable}.mentions_full_disk())
    control_.drop_out(ended.unable, {});
  control_.explain(ended);
  return ended;
}

void LeaseWorker::list_ahead() {
  const auto hosts_stay = run_.hosts().keep_open();
  try {
    std::unique_ptr<HostSlot> host_slot = run_.take_host_slot(lease_, slot_);
    {
      const std::scoped_lock lock(host_slot->suite.listing_mutex);
      if (const std::string& digest = host_slot->suite.listing_digest; digest.empty()) {
        const std::size_t tests = Lister(lease_, *host_slot, run_, control_).list().tests.size();
        if (!digest.empty()) run_.outbox().add(ListedAhead{lease_.run, digest, tests});
      }
    }
    run_.hosts().keep(std::move(host_slot));
  } catch (const std::exception& error) {
    log_warning(fmt::format("cannot list the tests of run {}: {}", lease_.run,
                            run_.agent_context().secrets.hide(error.what())));
  }
}

void LeaseWorker::discover(HostSlot& host_slot) {
  LiveSuite& suite = host_slot.suite;
  const std::scoped_lock lock(suite.listing_mutex);
  if (const auto needs = lease_.may_skip_listing ? suite.runner->offer_unlisted_run(host_slot.slot) : std::nullopt) {
    return run_.outbox().send_now(TestsFound{.lease = lease_.id, .unlisted = std::make_shared<Constraints>(*needs)});
  }
  Lister lister(lease_, host_slot, run_, control_);
  // A lease that was handed back comes again, and the tests that have results must not.
  const bool runs_unlisted = lease_.runs_unlisted && !suite.ran_unlisted;
  if (runs_unlisted && LeaseBatch(lease_, queue_, host_slot, run_, control_).run_unlisted()) return lister.send({}, {});
  if (control_.is_stopped()) return;
  Discovery discovery = lister.list();
  if (!control_.has_given_up()) lister.send(std::move(discovery), suite.listing_digest);
}

void LeaseWorker::run_tests(HostSlot& host_slot, LeaseEnded& ended) {
  const Seconds delay_s = lease_.tests.front().test.delay_s;
  if (delay_s > 0) control_.signal().wait({}, steady_now() + delay_s);
  LeaseBatch(lease_, queue_, host_slot, run_, control_).run_tests(ended);
}

void LeaseWorker::handle_error(const std::exception& error, HostSlot* host_slot, LeaseEnded& ended) {
  ended.unable = error.what();
  if (platform::is_shortage(error)) platform::record_mishap(platform::Mishap::shortage, ended.unable);
  if (const auto* advised = dynamic_cast<const Error*>(&error); advised != nullptr && !advised->hint().empty()) {
    ended.output = "hint: " + advised->hint();
  }
  if (const auto* failure = dynamic_cast<const HostFailure*>(&error))
    ended.output = Capture::ends_of(failure->output());
  const std::string library = host_slot != nullptr && host_slot->suite.tools ? missing_library_in(ended.output) : "";
  if (host_slot != nullptr) run_.hosts().close(*host_slot, false);
  if (!library.empty()) control_.drop_out(library, {});
  const bool is_unavailable = dynamic_cast<const Unavailable*>(&error) != nullptr;
  if (dynamic_cast<const DeploymentConflict*>(&error) != nullptr ||
      (is_unavailable && !control_.is_excused({0, false, ended.unable, ended.output})))
    control_.drop_out(ended.unable, {});
}

}  // namespace muster
