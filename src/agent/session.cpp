#include "agent/session.h"

#include <fmt/core.h>

#include "agent/lease_worker.h"
#include "base/log.h"
#include "base/overloaded.h"
#include "platform/system.h"
#include "protocol/codec.h"

namespace muster {
namespace {

constexpr Seconds tidy_after_s = 1;

}  // namespace

Session::Session(const Site& site, Hello hello, std::shared_ptr<net::Link> link)
    : site_(site), link_(std::move(link)), outbox_(*link_, loop_, std::move(hello)) {
  link_->start(
      {[this](std::string bytes) { loop_.post([this, bytes = std::move(bytes)] { receive(bytes); }); },
       [this](std::string reason) { loop_.post([this, reason = std::move(reason)] { link_closed(reason); }); }});
}

Session::~Session() {
  link_->close();
  end_.wait();
  loop_.stop();
}

void Session::receive(const std::string& bytes) {
  try {
    for (Order& order : decode<ControllerMessage>(bytes).orders) obey(std::move(order));
  } catch (const std::exception& error) {
    log_warning(fmt::format("cannot follow the controller: {}", error.what()));
    link_->close();
  }
}

void Session::obey(Order order) {
  std::visit(Overloaded{[&](OpenRun& open) {
                          const RunId id = open.run;
                          log_info(fmt::format("working on run {}", id));
                          auto context = std::make_unique<RunContext>(std::move(open), site_, outbox_);
                          runs_.try_emplace(id, OpenedRun{std::move(context)});
                        },
                        [&](Lease& lease) { start(std::move(lease)); },
                        [&](const Recall& recall) {
                          if (const auto work = work_.find(recall.lease); work != work_.end())
                            work->second.worker->recall();
                        },
                        [&](const CloseRun& close) {
                          const auto run = runs_.find(close.run);
                          if (run == runs_.end()) return;
                          if (close.abort) run->second.context->abort();
                          run->second.closing = true;
                          close_when_idle(close.run);
                        },
                        [&](const Acknowledge& stored) { outbox_.acknowledged(stored.messages); },
                        [&](const Restart&) {
                          restart_ = true;
                          review();
                        }},
             order);
}

void Session::start(Lease lease) {
  OpenedRun& run = runs_.at(lease.run);
  unsigned slot = 0;
  while (!busy_slots_.insert(slot).second) ++slot;
  ++run.leases;
  Work& work = work_[lease.id];
  work.run = lease.run;
  work.slot = slot;
  work.worker = std::make_unique<LeaseWorker>(std::move(lease), slot, *run.context);
  work.thread = std::jthread(
      [this, worker = work.worker.get()] { loop_.post([this, ended = worker->work()] { finish(ended); }); });
}

void Session::finish(const LeaseEnded& ended) {
  const auto work = work_.extract(ended.lease);
  busy_slots_.erase(work.mapped().slot);
  outbox_.send_now(ended);
  --runs_.at(work.mapped().run).leases;
  close_when_idle(work.mapped().run);
}

void Session::close_when_idle(RunId id) {
  OpenedRun& run = runs_.at(id);
  if (!run.closing || run.leases > 0 || run.closer.joinable()) return;
  run.closer = std::jthread([this, id, context = run.context.get()] {
    context->close();
    outbox_.send_now(RunClosed{id});
    loop_.post([this, id] {
      runs_.erase(id);
      review();
    });
  });
}

void Session::link_closed(std::string reason) {
  closed_because_ = std::move(reason);
  outbox_.shut();
  for (auto& [id, run] : runs_) {
    run.context->abort();
    run.closing = true;
    close_when_idle(id);
  }
  review();
}

void Session::review() {
  if (!runs_.empty()) return;
  if (closed_because_) {
    ended_.set_value({*closed_because_, restart_});
  } else if (restart_) {
    link_->close();
  } else {
    loop_.after(tidy_after_s, [this] {
      if (!runs_.empty()) return;
      platform::dismiss_idle_supervisors();
      platform::release_free_memory();
    });
  }
}

}  // namespace muster
