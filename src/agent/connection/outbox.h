#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>

#include "agent/secrets/report_mask.h"
#include "net/link.h"
#include "net/loop.h"
#include "protocol/lease_state.h"
#include "protocol/wire.h"

namespace muster {

/// Sends an agent's reports in order: at once when they are few, gathered when they are many, and again after a broken
/// connection. It is the core's LeaseState with a clock, a link and a lock. Any thread may call it.
class Outbox {
 public:
  /// `loop` serves its timer, and must stop before the outbox goes. A local run's leases never run out.
  Outbox(net::Loop& loop, LeaseState lease_state, bool leases_expire);

  /// Greets the controller and sends what it lacks. With null, reports only gather.
  void use_link(std::shared_ptr<net::Link> link, const Hello& hello);

  /// False if the order must not be obeyed, because the session is over. Unmasks the secrets in it.
  bool observe(Order& order);

  void add(Report report);

  /// For what can wait for the next report, and so is worth no message of its own.
  void add_to_next(Report report);

  /// For what the controller is waiting for.
  void send_now(Report report);
  void heartbeat();

  /// Asks the controller for no more work; an empty reason ends that.
  void pause(std::string reason);

  /// Tells the controller, with the next message.
  void want_leases_ahead(std::uint32_t count);

  /// Blocks while too much is not yet stored, which holds back tests that print faster than the store can write.
  void wait_for_room();
  bool is_all_stored();

  /// Ends the session: all later reports are dropped.
  void shut();

  /// Also true once the leases have run out.
  bool is_shut();

 private:
  bool is_over();
  std::string seal(std::vector<Report> reports, Seconds now);
  void flush();
  void send_heartbeat();
  void set_deadman();

  net::Loop& loop_;
  std::mutex mutex_;
  std::condition_variable room_;
  LeaseState lease_state_;
  bool leases_expire_;
  std::shared_ptr<net::Link> link_;
  std::vector<Report> pending_;
  std::size_t pending_bytes_ = 0;
  std::deque<std::size_t> unacknowledged_;  ///< The size of each such report batch.
  std::size_t unacknowledged_bytes_ = 0;
  ReportMask mask_;
  std::string paused_because_;
  std::uint32_t leases_ahead_ = 0;
  Seconds flushed_at_ = 0;
  bool timer_set_ = false;
  bool shut_ = false;
};

}  // namespace muster
