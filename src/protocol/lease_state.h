#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <vector>

#include "model/messages.h"

namespace muster {

/// An agent's side of its leases, across connections: what it holds, until when, and what the controller has not yet
/// stored. Like the Scheduler it does no I/O and reads no clock.
class LeaseState {
 public:
  /// `session` is new each time that the agent starts from nothing; `gave_up` says that its last one ran out of time.
  LeaseState(std::uint64_t session, bool gave_up, Seconds now)
      : session_(session), gave_up_(gave_up), renewed_at_(now) {}

  /// Call for each order before obeying it.
  void observe(const Order& order);

  /// Makes the next message, and keeps it until it is acknowledged. With no reports it is a heartbeat.
  std::shared_ptr<ReportBatch> seal(std::vector<Report> reports, std::string paused_because, Seconds now);

  /// A new connection starts with these two, in this order.
  Resumption resumption() const;
  const std::deque<std::shared_ptr<ReportBatch>>& unacknowledged() const { return unacknowledged_; }

  /// Past this the agent must stop all its work, report nothing more of it, and begin a new session.
  Seconds deadline() const;

 private:
  void open_run(RunId run);
  void track(const Report& report, std::uint64_t number);
  void forget_through(std::uint64_t number);

  std::uint64_t session_;
  bool gave_up_;
  Seconds renewed_at_;
  LeaseTimes times_;
  std::uint64_t sealed_ = 0;
  std::map<LeaseId, HeldLease> leases_;
  std::map<RunId, HeldRun> runs_;
  std::deque<std::shared_ptr<ReportBatch>> unacknowledged_;
};

}  // namespace muster
