#include "controller/controller.h"

#include <deque>
#include <future>

#include <fmt/core.h>
#include "base/log.h"
#include "controller/api/api.h"
#include "controller/api/gate.h"
#include "controller/failover/leadership.h"
#include "controller/pools.h"
#include "controller/storage/recovery.h"
#include "files/housekeeper.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/upkeep.h"
#include "store/tables/indexer.h"

namespace muster {
namespace {

constexpr unsigned private_workers = 2;
constexpr unsigned network_workers = 8;
constexpr unsigned threads_for_admissions = 4;
constexpr unsigned threads_for_files = 4;
constexpr unsigned threads_for_submissions = 8;
constexpr Seconds pause_for_database_s = 0.5;

class MemoryTransport final : public net::Transport {
 public:
  explicit MemoryTransport(Services& services) : services_(services) {}

  net::Response send(net::Request request) override {
    const net::Admission admission = admit(services_, request, &caller_);
    if (!admission.with_body) return admission.reply;
    const auto reply = std::make_shared<std::promise<net::Response>>();
    admission.with_body(std::move(request.body),
                        [reply](net::Response response) { reply->set_value(std::move(response)); });
    return reply->get_future().get();
  }

 private:
  Services& services_;
  TokenRecord caller_{.role = TokenRole::admin, .name = platform::user_name()};
};

}  // namespace

platform::Handle claim_folder(const fs::path& data_folder) {
  platform::create_private_folder(data_folder);
  std::optional<platform::Handle> lock = platform::try_lock(data_folder / lock_file);
  if (!lock)
    throw InputError("another controller is using " + data_folder.string(), "stop it, or choose another --data");
  return std::move(*lock);
}

struct Controller::Parts {
  Parts(const StoreLocation& location, bool private_lab, ControllerSettings settings, const Leadership* term)
      : folder(location.data_folder),
        leadership(term),
        lock(private_lab || location.database ? platform::Handle() : claim_folder(folder)),
        store(location),
        ownership(folder),
        file_store(folder, store, [this] { return leads(); }),
        indexer(location),
        hooks(std::move(settings.hooks), folder),
        connections(settings.connections),
        proxy(settings.proxy),
        network(private_lab ? 0 : 1),
        admission_workers(private_lab ? 0 : threads_for_admissions),
        workers(private_lab ? private_workers : network_workers),
        file_workers(private_lab ? 0 : threads_for_files),
        submission_workers(private_lab ? 0 : threads_for_submissions),
        announcer(hooks.any() ? 1 : 0),
        hub(store, private_lab, settings.lease_times,
            {[this](RunId run) { announce("started", run); }, [this](RunId run) { run_ended(run); },
             [this] { tick(); }}),
        services{store, store, hub, file_store, hooks, workers, folder, ownership.name(), private_lab},
        pools(hub, settings.pools) {
    ownership.end_orphaned_runs(store);
    services.indexer = &indexer;
    services.pools = &pools;
    if (private_lab) return;
    services.file_workers = &file_workers;
    services.submission_workers = &submission_workers;
    services.tidy_soon = [this] { housekeeper.nudge(); };
    indexer.start_catching_up();
    housekeeper.start([this, retention = settings.retention](const std::stop_token& stop) {
      platform::remove_abandoned_folders();
      tidy(retention, stop);
    });
    for (const LiveRunRecord& run : store.live_runs()) resume(run);
  }

  /// One run that cannot be resumed must not keep the controller from starting.
  void resume(const LiveRunRecord& run) {
    log_info("resuming run " + std::to_string(run.id));
    try {
      hub.submit(resumed_submission(store, run.id), run.detached);
    } catch (const Outage&) {
      throw;
    } catch (const std::exception& error) {
      log_warning(fmt::format("cannot resume run {}: {}", run.id, error.what()));
      end_run(store, run.id, fmt::format("the controller could not resume the run: {}", error.what()));
    }
    if (run.cancel_requested) hub.cancel(run.id, "the run was cancelled");
  }

  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  /// Whatever calls the hub stops before it does, and whatever it calls is destroyed after it.
  ~Parts() {
    services.stopping = true;
    network.stop();
    admission_workers.stop();
    workers.stop();
    file_workers.stop();
    submission_workers.stop();
    announcer.stop();
  }

  void tidy(const Retention& retention, const std::stop_token& stop) {
    ownership.remove_stale_marks();
    file_store.tidy(store, retention, stop);
    // The result tables have taken the place of this file of version 0.2.
    for (const char* ending : {"", "-wal", "-shm"})
      platform::remove_tree(folder / (std::string("results-1.cache") + ending));
  }

  bool leads() const { return leadership == nullptr || leadership->is_assured(); }
  bool has_database() const { return leadership == nullptr || leadership->has_database(); }

  /// Needs no worker, since a database that hangs holds them all.
  std::optional<net::Response> unavailability() const {
    if (!leads()) return net::standby_response();
    if (!has_database()) return net::paused_response();
    return std::nullopt;
  }

  net::Admission health() {
    if (!hub.store_trouble().empty()) return {.reply = net::error_response(503, "results cannot be stored")};
    return {.reply = {200, R"({"status":"ok"})"}};
  }

  void run_ended(RunId run) {
    announce("completed", run);
    if (!services.private_lab) indexer.start_catching_up();
    housekeeper.nudge();
  }

  static void log_errors(const std::function<void()>& task) {
    answer_errors([](const net::Response& failure) { log_warning(failure.body); }, task);
  }

  /// The hub calls this, and must never wait for the database, or agents would lose their leases.
  void announce(const std::string& event, RunId id) {
    if (!hooks.any()) return;
    announcer.post([this, event, id] {
      unannounced.emplace_back(event, id);
      if (unannounced.size() == 1) announce_in_order();
    });
  }

  void announce_in_order() {
    for (; !unannounced.empty(); unannounced.pop_front()) {
      const auto& [event, id] = unannounced.front();
      try {
        const std::optional<RunRecord> run = store.run(id);
        if (run && !store.plan(id).experiment) hooks.announce(event, *run);
      } catch (const Outage&) {
        announcer.after(pause_for_database_s, [this] { announce_in_order(); });
        return;
      } catch (const std::exception& error) {
        log_warning(error.what());
      }
    }
  }

  void tick() {
    // No token can be checked without the database, so no client can show that it is still there.
    if (!has_database()) hub.excuse_clients();
    if (services.private_lab) look_for_cancellations();
    if (!hub.store_trouble().empty()) housekeeper.nudge();
  }

  void look_for_cancellations() {
    workers.post([this] {
      log_errors([&] {
        for (const LiveRunRecord& run : store.live_runs()) {
          if (run.cancel_requested) hub.cancel(run.id, "the run was cancelled");
        }
      });
    });
  }

  fs::path folder;
  const Leadership* leadership;
  platform::Handle lock;
  Store store;
  Ownership ownership;
  FileStore file_store;
  Indexer indexer;
  std::optional<Seconds> local_agent_joined_at;
  Gate gate;
  Housekeeper housekeeper;
  Hooks hooks;
  net::ConnectionLimits connections;
  std::optional<net::Address> proxy;
  net::Loop network;
  net::Loop admission_workers;  ///< They check tokens, which must not wait for slow calls.
  net::Loop workers;
  net::Loop file_workers;
  net::Loop submission_workers;
  std::deque<std::pair<std::string, RunId>> unannounced;  ///< Only the announcer's thread uses it.
  net::Loop announcer;
  Hub hub;
  Services services;
  Pools pools;
};

Controller::Controller(StoreLocation location, bool private_lab, ControllerSettings settings,
                       const Leadership* leadership) {
  location.data_folder = fs::absolute(location.data_folder);
  parts_ = std::make_unique<Parts>(location, private_lab, std::move(settings), leadership);
}

Controller::~Controller() {
  if (const std::optional<Seconds> since = parts_->local_agent_joined_at)
    parts_->indexer.catch_up_briefly(steady_now() - *since);
}

net::Address Controller::listen(Listening listening) {
  Services& services = parts_->services;
  parts_->gate = {{platform::host_name()}, "__Host-muster", true, [&services](const net::Request& head) {
                    return admit(services, head, nullptr);
                  }};
  for (const net::Address& address : listening.reachable_at()) parts_->gate.host_names.push_back(address.host);
  if (parts_->proxy) parts_->gate.host_names.push_back(parts_->proxy->host);

  listening.open(parts_->network, services.data_folder, parts_->connections,
                 [parts = parts_.get()](net::Request head, std::function<void(net::Admission)> decide) {
                   if (std::optional<net::Response> refusal = parts->unavailability()) {
                     decide({.reply = std::move(*refusal)});
                     return;
                   }
                   parts->admission_workers.post([parts, head = std::move(head), decide = std::move(decide)] {
                     decide(head.target == "/health" ? parts->health() : parts->gate.admit(head));
                   });
                 });
  // Only now, since a former standby's port stays closed until the line above, and a write can be slow.
  parts_->store.set_setting(proxy_setting, parts_->proxy ? parts_->proxy->text() : "");
  parts_->store.set_setting(address_setting, net::text_of(listening.reachable_at()));
  parts_->pools.start({[&services](const std::string& address) { return token_without_secret(services, address); },
                       [parts = parts_.get()] { return !parts->unavailability(); }});
  return listening.address;
}

std::unique_ptr<net::Transport> Controller::connect() { return std::make_unique<MemoryTransport>(parts_->services); }

void Controller::tidy(const Retention& retention, const std::stop_token& stop) { parts_->tidy(retention, stop); }

std::shared_ptr<net::Link> Controller::link_agent(const std::string& name) {
  parts_->local_agent_joined_at = steady_now();
  auto [ours, theirs] = net::memory_link();
  parts_->hub.attach(parts_->hub.enrol(name, true), ours);
  parts_->hub.fleet();  // Once this returns the hub is listening, so the greeting comes before any run.
  return theirs;
}

}  // namespace muster
