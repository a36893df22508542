#include "protocol/lease_state.h"

#include <algorithm>
#include <set>

#include "base/overloaded.h"

namespace muster {

void LeaseState::observe(const Order& order) {
  const auto mark_closing = [&](RunId run) {
    if (const auto held = runs_.find(run); held != runs_.end()) held->second.closing = true;
  };
  std::visit(Overloaded{[&](const OpenRun& open) { open_run(open.run); },
                        [&](const Lease& lease) {
                          HeldLease& held =
                              leases_[lease.id] = {lease.id, lease.run, lease.attempt, lease.slots, lease.locks};
                          for (const LeasedTest& test : lease.tests) held.tests.push_back(test.id);
                        },
                        [&](const AbortRun& abort) { mark_closing(abort.run); },
                        [&](const CloseRun& close) { mark_closing(close.run); },
                        [&](const Acknowledge& stored) { forget_through(stored.number); },
                        [&](const Renew& renew) {
                          renewed_at_ = std::max(renewed_at_, renew.sent_at);
                          times_ = {renew.locked_lease_s};
                        },
                        [](const auto&) {}},
             order);
}

void LeaseState::open_run(RunId run) {
  runs_[run] = {run};
  // A controller that restarts must not take the word that the run's earlier opening has closed for news of this one.
  for (const std::shared_ptr<ReportBatch>& batch : unacknowledged_) {
    std::erase_if(batch->reports, [&](const Report& report) {
      const auto* closed = std::get_if<RunClosed>(&report);
      return closed != nullptr && closed->run == run;
    });
  }
}

std::shared_ptr<ReportBatch> LeaseState::seal(std::vector<Report> reports, std::string paused_because, Seconds now) {
  const std::uint64_t number = reports.empty() ? 0 : ++sealed_;
  for (const Report& report : reports) track(report, number);
  auto report_batch =
      std::make_shared<ReportBatch>(ReportBatch{number, now, std::move(paused_because), std::move(reports)});
  if (number > 0) unacknowledged_.push_back(report_batch);
  return report_batch;
}

void LeaseState::track(const Report& report, std::uint64_t number) {
  if (const auto* returned = std::get_if<TestsReturned>(&report);
      returned != nullptr && leases_.contains(returned->lease)) {
    const std::set<TestId> gone(returned->tests.begin(), returned->tests.end());
    std::erase_if(leases_[returned->lease].tests, [&](TestId test) { return gone.contains(test); });
  }
  if (const auto* ended = std::get_if<LeaseEnded>(&report); ended != nullptr && leases_.contains(ended->lease)) {
    leases_[ended->lease].ended_in = number;
  }
  if (const auto* closed = std::get_if<RunClosed>(&report); closed != nullptr && runs_.contains(closed->run)) {
    runs_[closed->run].closed_in = number;
  }
}

void LeaseState::forget_through(std::uint64_t number) {
  while (!unacknowledged_.empty() && unacknowledged_.front()->number <= number) unacknowledged_.pop_front();
  std::erase_if(leases_, [&](const auto& held) { return held.second.ended_in != 0 && held.second.ended_in <= number; });
  std::erase_if(runs_, [&](const auto& held) { return held.second.closed_in != 0 && held.second.closed_in <= number; });
}

Resumption LeaseState::resumption() const {
  Resumption resumption{session_, gave_up_};
  for (const auto& [id, lease] : leases_) resumption.leases.push_back(lease);
  for (const auto& [id, run] : runs_) resumption.runs.push_back(run);
  return resumption;
}

Seconds LeaseState::deadline() const {
  if (std::ranges::all_of(runs_, [](const auto& held) { return held.second.closed_in != 0; })) return never;
  const bool holds_locks = std::ranges::any_of(
      leases_, [](const auto& held) { return held.second.ended_in == 0 && !held.second.locks.empty(); });
  return renewed_at_ + (holds_locks ? times_.locked_lease_s : times_.lease_s());
}

}  // namespace muster
