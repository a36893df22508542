#include "agent/connection/outbox.h"

#include "platform/process.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr Seconds gathering_time_s = 0.002;
constexpr std::size_t most_pending_bytes = std::size_t{1} << 20;
constexpr std::size_t most_unacknowledged_bytes = std::size_t{8} << 20;

// Supervisors act only if the agent has failed to, as when it is frozen.
constexpr Seconds deadman_margin_s = 1;

}  // namespace

Outbox::Outbox(net::Loop& loop, LeaseState lease_state, bool leases_expire)
    : loop_(loop), lease_state_(std::move(lease_state)), leases_expire_(leases_expire) {
  if (leases_expire) platform::reset_deadman();
}

void Outbox::use_link(std::shared_ptr<net::Link> link, const Hello& hello) {
  const std::scoped_lock lock(mutex_);
  link_ = std::move(link);
  if (!link_ || is_over()) return;
  link_->send(encode(AgentMessage{hello, lease_state_.resumption()}));
  for (const std::shared_ptr<ReportBatch>& report_batch : lease_state_.unacknowledged())
    link_->send(encode(AgentMessage{.report_batch = report_batch}));
  send_heartbeat();
}

bool Outbox::observe(Order& order) {
  const std::scoped_lock lock(mutex_);
  if (is_over()) return false;
  lease_state_.observe(order);
  mask_.receive(order);
  while (unacknowledged_.size() > lease_state_.unacknowledged().size()) {
    unacknowledged_bytes_ -= unacknowledged_.front();
    unacknowledged_.pop_front();
    room_.notify_all();
  }
  if (std::holds_alternative<Lease>(order) || std::holds_alternative<Renew>(order)) set_deadman();
  return !is_over();
}

void Outbox::add(Report report) {
  const std::scoped_lock lock(mutex_);
  mask_.apply(report);
  if (const auto* ended = std::get_if<TestEnded>(&report)) {
    pending_bytes_ += ended->attempt.output.size() + ended->attempt.message.size();
    for (const CaseAttempt& one : ended->attempt.cases)
      pending_bytes_ += one.suffix.size() + one.output.size() + one.message.size();
    const auto* started = pending_.empty() ? nullptr : std::get_if<TestStarted>(&pending_.back());
    if (started != nullptr && started->lease == ended->lease && started->test == ended->test) pending_.pop_back();
  }
  pending_.push_back(std::move(report));
  if (pending_bytes_ > most_pending_bytes || steady_now() - flushed_at_ > gathering_time_s) {
    flush();
  } else if (!std::exchange(timer_set_, true)) {
    loop_.after(gathering_time_s, [this] {
      const std::scoped_lock inner(mutex_);
      timer_set_ = false;
      if (!pending_.empty()) flush();
    });
  }
}

void Outbox::add_to_next(Report report) {
  const std::scoped_lock lock(mutex_);
  mask_.apply(report);
  pending_.push_back(std::move(report));
}

void Outbox::send_now(Report report) {
  const std::scoped_lock lock(mutex_);
  mask_.apply(report);
  pending_.push_back(std::move(report));
  flush();
  set_deadman();
}

void Outbox::want_leases_ahead(std::uint32_t count) {
  const std::scoped_lock lock(mutex_);
  // A run may come before the next heartbeat.
  if (std::exchange(leases_ahead_, count) == 0 && count > 0) send_heartbeat();
}

std::string Outbox::seal(std::vector<Report> reports, Seconds now) {
  const std::shared_ptr<ReportBatch> batch = lease_state_.seal(std::move(reports), paused_because_, now);
  batch->leases_ahead = leases_ahead_;
  return encode(AgentMessage{.report_batch = batch});
}

void Outbox::flush() {
  std::vector<Report> reports = std::exchange(pending_, {});
  pending_bytes_ = 0;
  flushed_at_ = steady_now();
  if (is_over()) return;
  std::string bytes = seal(std::move(reports), flushed_at_);
  unacknowledged_.push_back(bytes.size());
  unacknowledged_bytes_ += bytes.size();
  if (link_) link_->send(std::move(bytes));
}

void Outbox::send_heartbeat() {
  if (link_ && !is_over()) link_->send(seal({}, steady_now()));
}

void Outbox::heartbeat() {
  const std::scoped_lock lock(mutex_);
  send_heartbeat();
}

void Outbox::pause(std::string reason) {
  const std::scoped_lock lock(mutex_);
  if (std::exchange(paused_because_, std::move(reason)) != paused_because_) send_heartbeat();
}

void Outbox::set_deadman() {
  if (leases_expire_) platform::set_deadman(shut_ ? never : lease_state_.deadline() + deadman_margin_s);
}

void Outbox::wait_for_room() {
  std::unique_lock lock(mutex_);
  room_.wait(lock, [&] { return shut_ || unacknowledged_bytes_ <= most_unacknowledged_bytes; });
}

bool Outbox::is_all_stored() {
  const std::scoped_lock lock(mutex_);
  return pending_.empty() && unacknowledged_.empty();
}

bool Outbox::is_over() {
  shut_ |= leases_expire_ && (steady_now() > lease_state_.deadline() || platform::deadman_has_acted());
  return shut_;
}

bool Outbox::is_shut() {
  const std::scoped_lock lock(mutex_);
  return is_over();
}

void Outbox::shut() {
  const std::scoped_lock lock(mutex_);
  shut_ = true;
  set_deadman();
  room_.notify_all();
}

}  // namespace muster
