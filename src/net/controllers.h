#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "net/client.h"

namespace muster::net {

/// A lab's controller and its standbys. Calls go to whichever leads. Any thread may use it, and copies share what they
/// have found out.
class Controllers {
 public:
  explicit Controllers(std::vector<Endpoint> endpoints);

  const std::vector<Endpoint>& endpoints() const;

  /// The one that is tried first, which is the one that last answered as the leader.
  const Endpoint& current() const;

  /// Has the next call start with another, as when this one has fallen silent.
  void doubt(const Endpoint& endpoint) const;

  /// As `http_client` and `net::dial_link`. If only standbys answer, they throw StandingBy.
  std::unique_ptr<Transport> client() const;
  std::shared_ptr<Link> dial_link(Loop& loop, const std::string& target) const;

 private:
  class Client;
  struct State;

  /// Calls `attempt` for one after another, until one neither fails to connect nor stands by.
  void with_leader(const std::function<void(const Endpoint&, Seconds dial_s)>& attempt) const;
  bool is_superseded(const Endpoint& endpoint) const;

  std::shared_ptr<State> state_;
};

}  // namespace muster::net
