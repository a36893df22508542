#pragma once

#include <cstddef>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

#include "agent/connection/outbox.h"

namespace muster {

/// The tests of a lease that no host has taken, known by their index in it. Any thread may use it.
class LeaseQueue {
 public:
  explicit LeaseQueue(const Lease& lease);

  bool empty() const;

  /// The next test, if there is one and `is_wanted` accepts it.
  std::optional<std::size_t> take_if(const std::function<bool(std::size_t)>& is_wanted);
  std::deque<std::size_t> take_all();
  void put_back(const std::vector<std::size_t>& indexes);

  /// Returns about half of the tests to the controller, but none that must stay with the test taken last.
  void recall(Outbox& outbox);

 private:
  const Lease& lease_;
  mutable std::mutex mutex_;
  std::deque<std::size_t> waiting_;
  std::optional<std::uint32_t> current_unit_;
};

}  // namespace muster
