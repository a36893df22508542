#include "controller/controller.h"

#include <future>

#include "base/log.h"
#include "controller/api.h"
#include "controller/gate.h"
#include "controller/recovery.h"
#include "files/housekeeper.h"
#include "platform/files.h"
#include "platform/system.h"
#include "platform/upkeep.h"
#include "store/result_index.h"

namespace muster {
namespace {

constexpr unsigned private_workers = 2;
constexpr unsigned network_workers = 8;
constexpr unsigned threads_for_files = 4;
constexpr unsigned threads_for_submissions = 8;

class MemoryTransport final : public net::Transport {
 public:
  explicit MemoryTransport(Services& services) : services_(services) {}

  net::Response send(net::Request request) override {
    const net::Admission admission = admit(services_, request, &caller_);
    if (!admission.with_body) return admission.refusal;
    const auto reply = std::make_shared<std::promise<net::Response>>();
    admission.with_body(std::move(request.body),
                        [reply](net::Response response) { reply->set_value(std::move(response)); });
    return reply->get_future().get();
  }

 private:
  Services& services_;
  TokenRecord caller_{.role = Role::admin, .name = platform::user_name()};
};

platform::Handle claim(const fs::path& data_folder, bool private_lab) {
  if (private_lab) return {};
  platform::create_private_folder(data_folder);
  std::optional<platform::Handle> lock = platform::try_lock(data_folder / "controller.lock");
  if (!lock)
    throw InputError("another controller is using " + data_folder.string(), "stop it, or choose another --data");
  return std::move(*lock);
}

}  // namespace

struct Controller::Parts {
  Parts(const fs::path& folder, bool private_lab, ControllerSettings settings)
      : lock(claim(folder, private_lab)),
        writer(folder),
        reader(folder),
        ownership(folder),
        depot(folder, reader),
        results(folder, reader),
        hooks(std::move(settings.hooks), folder),
        connections(settings.connections),
        network(private_lab ? 0 : 1),
        workers(private_lab ? private_workers : network_workers),
        file_workers(private_lab ? 0 : threads_for_files),
        submission_workers(private_lab ? 0 : threads_for_submissions),
        hub(writer, private_lab,
            {[this](RunId run) { announce("started", run); }, [this](RunId run) { run_ended(run); },
             [this] { look_for_cancellations(); }}),
        services{reader, writer, hub, depot, hooks, workers, folder, ownership.name(), private_lab} {
    ownership.end_orphaned_runs(writer);
    services.results = &results;
    if (private_lab) return;
    services.file_workers = &file_workers;
    services.submission_workers = &submission_workers;
    services.tidy_soon = [this] { housekeeper.nudge(); };
    housekeeper.start([this, retention = settings.retention](const std::stop_token& stop) {
      platform::remove_abandoned_folders();
      tidy(retention, stop);
    });
    for (const LiveRunRecord& run : writer.live_runs()) {
      log_info("resuming run " + std::to_string(run.id));
      hub.submit(resumed_submission(writer, run.id), run.detached);
      if (run.cancel_requested) hub.cancel(run.id, "the run was cancelled");
    }
  }

  Parts(const Parts&) = delete;
  Parts& operator=(const Parts&) = delete;

  /// Whatever calls the hub stops before it does, and whatever it calls is destroyed after it.
  ~Parts() {
    network.stop();
    workers.stop();
    file_workers.stop();
    submission_workers.stop();
  }

  void tidy(const Retention& retention, const std::stop_token& stop) {
    ownership.remove_stale_marks();
    depot.tidy(writer, retention, stop);
  }

  net::Admission health() {
    if (!hub.store_trouble().empty()) return {.refusal = net::error_response(503, "results cannot be stored")};
    return {.refusal = {200, R"({"status":"ok"})"}};
  }

  void run_ended(RunId run) {
    announce("completed", run);
    housekeeper.nudge();
  }

  static void log_errors(const std::function<void()>& task) {
    answer_errors([](const net::Response& failure) { log_warning(failure.body); }, task);
  }

  void announce(const std::string& event, RunId id) {
    if (!hooks.any()) return;
    log_errors([&] {
      if (const std::optional<RunRecord> run = reader.run(id)) hooks.announce(event, *run);
    });
  }

  void look_for_cancellations() {
    if (!services.private_lab) return;
    workers.post([this] {
      log_errors([&] {
        for (const LiveRunRecord& run : reader.live_runs()) {
          if (run.cancel_requested) hub.cancel(run.id, "the run was cancelled");
        }
      });
    });
  }

  platform::Handle lock;
  Store writer;
  Store reader;
  Ownership ownership;
  Depot depot;
  ResultIndex results;
  Gate gate;
  Housekeeper housekeeper;
  Hooks hooks;
  net::ConnectionLimits connections;
  net::Loop network;
  net::Loop workers;
  net::Loop file_workers;
  net::Loop submission_workers;
  Hub hub;
  Services services;
};

Controller::Controller(const fs::path& data_folder, bool private_lab, ControllerSettings settings)
    : parts_(std::make_unique<Parts>(fs::absolute(data_folder), private_lab, std::move(settings))) {}

Controller::~Controller() = default;

net::Address Controller::listen(net::Address address, const std::string& advertised) {
  if (address.host.empty()) address.host = "0.0.0.0";
  const bool everywhere = address.host == "0.0.0.0" || address.host == "::";
  const std::string own_name = everywhere ? platform::host_name() : address.host;
  const std::string host = advertised.empty() ? own_name : net::Address::parse(advertised, 0).host;
  Services& services = parts_->services;
  parts_->gate = {{host, platform::host_name()}, "__Host-muster", true, [&services](const net::Request& head) {
                    return admit(services, head, nullptr);
                  }};
  address.port = net::serve(parts_->network, address, net::Authority(services.data_folder / authority_file), host,
                            parts_->connections,
                            [parts = parts_.get()](net::Request head, std::function<void(net::Admission)> decide) {
                              parts->workers.post([parts, head = std::move(head), decide = std::move(decide)] {
                                decide(head.target == "/health" ? parts->health() : parts->gate.admit(head));
                              });
                            });
  const net::Address reachable =
      advertised.empty() ? net::Address{host, address.port} : net::Address::parse(advertised, address.port);
  parts_->writer.set_setting(address_setting, reachable.text());
  return address;
}

std::unique_ptr<net::Transport> Controller::connect() { return std::make_unique<MemoryTransport>(parts_->services); }

void Controller::tidy(const Retention& retention, const std::stop_token& stop) { parts_->tidy(retention, stop); }

std::shared_ptr<net::Link> Controller::link_agent(const std::string& name) {
  auto [ours, theirs] = net::memory_link();
  parts_->hub.attach(parts_->hub.enrol(name, true), ours);
  parts_->hub.fleet();  // Once this returns the hub is listening, so the greeting comes before any run.
  return theirs;
}

}  // namespace muster
