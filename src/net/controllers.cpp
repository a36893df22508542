#include "net/controllers.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <optional>
#include <thread>

namespace muster::net {
namespace {

// A frozen controller accepts connections and says nothing, so each address gets only this long at first.
constexpr Seconds first_dial_s = 1.5;

// A controller's port is closed for an instant when its role changes.
constexpr std::chrono::milliseconds change_of_role{300};

/// Nothing if there is no prompt answer.
std::optional<int> health_of(Endpoint endpoint) {
  endpoint.secret.clear();
  try {
    return http_client(std::move(endpoint), {.in_all_s = first_dial_s})->send({"GET", "/health"}).status;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

struct Controllers::State {
  std::vector<Endpoint> endpoints;
  std::atomic<const Endpoint*> current = endpoints.data();

  const Endpoint* after(const Endpoint* endpoint) const {
    return endpoint == &endpoints.back() ? endpoints.data() : endpoint + 1;
  }
};

class Controllers::Client final : public Transport {
 public:
  explicit Client(Controllers controllers) : controllers_(std::move(controllers)) {}

  Response send(Request request) override {
    Response response;
    controllers_.with_leader([&](const Endpoint& endpoint, Seconds dial_s) {
      // Unless it gets an answer, the connection is dropped.
      std::unique_ptr<Transport> transport = std::move(kept_);
      if (!transport || &endpoint != kept_for_) {
        transport = http_client(endpoint, {.dial_s = dial_s, .is_futile = [this, &endpoint] {
                                             return controllers_.is_superseded(endpoint);
                                           }});
      }
      response = transport->send(request);
      if (is_from_standby(response)) throw_refusal(response);
      kept_ = std::move(transport);
      kept_for_ = &endpoint;
    });
    return response;
  }

 private:
  Controllers controllers_;
  std::unique_ptr<Transport> kept_;
  const Endpoint* kept_for_ = nullptr;
};

Controllers::Controllers(std::vector<Endpoint> endpoints) : state_(new State{std::move(endpoints)}) {}

const std::vector<Endpoint>& Controllers::endpoints() const { return state_->endpoints; }

const Endpoint& Controllers::current() const { return *state_->current; }

void Controllers::doubt(const Endpoint& endpoint) const {
  const Endpoint* doubted = &endpoint;
  state_->current.compare_exchange_strong(doubted, state_->after(&endpoint));
}

std::unique_ptr<Transport> Controllers::client() const {
  if (endpoints().size() == 1) return http_client(current());
  return std::make_unique<Client>(*this);
}

std::shared_ptr<Link> Controllers::dial_link(Loop& loop, const std::string& target) const {
  if (endpoints().size() == 1) return net::dial_link(loop, current(), target);
  std::shared_ptr<Link> link;
  with_leader([&](const Endpoint& endpoint, Seconds dial_s) { link = net::dial_link(loop, endpoint, target, dial_s); });
  return link;
}

void Controllers::with_leader(const std::function<void(const Endpoint&, Seconds dial_s)>& attempt) const {
  for (Seconds dial_s = first_dial_s;; dial_s = std::min(2 * dial_s, longest_dial_s)) {
    std::exception_ptr standby;
    std::exception_ptr unreachable;
    std::exception_ptr stranger;  // It counts least, since something else may have taken a standby's old address.
    bool timed_out = false;
    const Endpoint* endpoint = state_->current;
    for (std::size_t tried = 0; tried < endpoints().size(); ++tried, endpoint = state_->after(endpoint)) {
      const Seconds started_at = steady_now();
      try {
        attempt(*endpoint, dial_s);
        state_->current = endpoint;
        return;
      } catch (const Interrupted&) {
        state_->current = state_->after(endpoint);
        throw;  // Only the caller knows whether the request may be made twice.
      } catch (const Refused&) {
        throw;
      } catch (const StandingBy&) {
        standby = std::current_exception();
      } catch (const Error& error) {
        std::exception_ptr& kind = error.code() == ExitCode::bad_input ? stranger : unreachable;
        if (!kind) kind = std::current_exception();
        timed_out |= steady_now() - started_at > 0.9 * dial_s;
      }
    }
    if (timed_out && dial_s < longest_dial_s) continue;
    if (dial_s == first_dial_s) {
      std::this_thread::sleep_for(change_of_role);
      continue;
    }
    for (const std::exception_ptr& failure : {standby, unreachable, stranger}) {
      if (failure) std::rethrow_exception(failure);
    }
  }
}

/// Two addresses may lead to one controller, which is only slow. So it must also fail to answer afresh.
bool Controllers::is_superseded(const Endpoint& endpoint) const {
  return std::ranges::any_of(endpoints(),
                             [&](const Endpoint& other) { return &other != &endpoint && health_of(other) == 200; }) &&
         health_of(endpoint) != 200;
}

}  // namespace muster::net
