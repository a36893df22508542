#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "controller/hub/hub.h"
#include "pools/reconciler.h"

namespace muster {

struct PoolStatus {
  AgentPool pool;
  std::string engine;
  pools::Counts counts;

  std::string_view state() const;
};

std::string new_name_in(const AgentPool& pool);

/// Carries out what each pool's Reconciler decides. A pool has a thread of its own, since an engine may be slow.
class Pools {
 public:
  struct Lab {
    std::function<Token(const std::string& address)> token_without_secret;
    std::function<bool()> leads;  ///< Whether agents can enrol here, and no other controller can have taken over.
  };

  Pools(Hub& hub, const std::vector<pools::Settings>& settings);
  Pools(const Pools&) = delete;
  Pools& operator=(const Pools&) = delete;

  /// Leaves the agents running, for the next controller to find.
  ~Pools();

  /// Call once agents can connect.
  void start(const Lab& lab);
  std::vector<PoolStatus> statuses() const;

  /// The agent that `secret` may enrol. Such a secret is never stored, and works only until that agent connects.
  std::optional<std::string> holder_of(const std::string& secret) const;

  /// These throw InputError if there is none.
  const AgentPool& pool_of(const std::string& agent) const;
  const AgentPool& external_pool(const std::string& pool) const;

 private:
  class Keeper;

  Hub& hub_;
  std::vector<std::unique_ptr<Keeper>> keepers_;
};

}  // namespace muster
