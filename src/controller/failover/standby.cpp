#include "controller/failover/standby.h"

#include <cstdlib>
#include <thread>

#include "base/log.h"
#include "controller/controller.h"
#include "controller/failover/leadership.h"

namespace muster {
namespace {

constexpr Seconds look_every_s = 0.25;

// Counted in looks, not in time, so that a controller that was frozen gets the chance to renew its lease.
constexpr int most_looks_unassured = 4;

constexpr Seconds longest_stop_s = 5;

/// Ends the program if it is slow to stop, since nothing can interrupt a call to a database that hangs. That is as safe
/// as a crash: whatever has been acknowledged is stored.
std::jthread hurry_once_stopped(const platform::Flag& stopped) {
  return std::jthread([&stopped](const std::stop_token& dismissed) {
    platform::Flag finished;
    const std::stop_callback on_dismissal(dismissed, [&] { finished.raise(); });
    platform::wait_for_any({stopped.handle(), finished.handle()}, never);
    if (platform::wait_for_any({finished.handle()}, steady_now() + longest_stop_s)) return;
    log_warning("stopping without waiting any longer for the database, a hook or an engine");
    std::_Exit(EXIT_SUCCESS);
  });
}

class Terms {
 public:
  using Opened = std::function<void(const net::Address&, bool leads)>;

  Terms(const StoreLocation& location, const ControllerSettings& settings, Listening listening,
        const platform::Flag& stopped, const Opened& opened)
      : location_(location),
        settings_(settings),
        listening_(std::move(listening)),
        stopped_(stopped),
        opened_(opened) {}

  void serve_alone() {
    Controller controller(location_, false, settings_);
    opened_(controller.listen(listening_), true);
    platform::wait_for_any({stopped_.handle()}, never);
  }

  void serve_by_turns() {
    const std::jthread hurrying = hurry_once_stopped(stopped_);
    do {
      Leadership leadership(location_);
      try {
        if (stand_by(leadership)) lead(leadership);
      } catch (const Outage& outage) {
        sit_out(outage);
      }
    } while (pause());
  }

 private:
  /// False once it is told to stop.
  bool pause() const { return !platform::wait_for_any({stopped_.handle()}, steady_now() + look_every_s); }

  /// A database that has never answered is more likely a mistake than an outage.
  void sit_out(const Outage& outage) {
    if (!fs::exists(location_.data_folder / database_file)) throw outage;
    if (std::exchange(trouble_, outage.what()) != outage.what()) log_warning(trouble_ + "; trying again");
  }

  /// True once it leads.
  bool stand_by(Leadership& leadership) {
    bool is_announced = false;
    bool is_waiting = false;
    do {
      try {
        const Leadership::Standing standing = leadership.bid();
        trouble_.clear();
        if (standing == Leadership::Standing::leader) return true;
        if (!std::exchange(is_waiting, true)) log_info("another controller has the lead, or had it a moment ago");
        if (standing == Leadership::Standing::standby && !refusing_) refuse_all();
        if (refusing_) leadership.advertise(net::text_of(listening_.reachable_at()));
        if (refusing_ && !std::exchange(is_announced, true)) opened_(listening_.address, false);
      } catch (const Outage& outage) {
        sit_out(outage);
      }
    } while (pause());
    return false;
  }

  void refuse_all() {
    listening_.open(
        refusing_.emplace(), location_.data_folder, settings_.connections,
        [](const net::Request& /*head*/, const auto& decide) { decide({.reply = net::standby_response()}); });
  }

  void lead(const Leadership& leadership) {
    log_info("leading, in epoch " + std::to_string(*leadership.location().epoch));
    Controller controller(leadership.location(), false, settings_, &leadership);
    refusing_.reset();  // Only now, so that clients wait while its runs are read.
    listening_.address = controller.listen(listening_);
    opened_(listening_.address, true);
    for (int unassured = 0; pause();) {
      unassured = leadership.is_assured() ? 0 : unassured + 1;
      if (!leadership.is_deposed() && unassured < most_looks_unassured) continue;
      log_warning(leadership.is_deposed() ? "stepping down: another controller has taken over"
                                          : "stepping down: neither the database nor the data folder answers");
      return;
    }
  }

  const StoreLocation& location_;
  const ControllerSettings& settings_;
  Listening listening_;
  const platform::Flag& stopped_;
  const Opened& opened_;
  std::string trouble_;
  std::optional<net::Loop> refusing_;  ///< Has the port while it stands by.
};

}  // namespace

void serve_or_stand_by(const StoreLocation& location, const ControllerSettings& settings, Listening listening,
                       const platform::Flag& stopped,
                       const std::function<void(const net::Address&, bool leads)>& opened) {
  Terms terms(location, settings, std::move(listening), stopped, opened);
  if (location.database) {
    terms.serve_by_turns();
  } else {
    terms.serve_alone();
  }
}

}  // namespace muster
