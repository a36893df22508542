#pragma once

#include <compare>
#include <cstddef>
#include <cstdint>
#include <set>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scheduling/queue/pace.h"

namespace muster {

using UnitId = std::uint32_t;

/// Tests that are handed out as one: usually a single test.
struct WorkItem {
  UnitId unit = 0;
  GroupId group = 0;
  std::uint32_t tests = 1;
  std::uint32_t unknown = 0;  ///< How many of them have no history.
  float known_s = 0;          ///< The expected time of the others.
  bool urgent = false;        ///< It failed last time, or others wait for it.
  std::size_t file = 0;       ///< The hash of its file's name.
};

/// Greater goes first.
struct Rank {
  int tier = 0;
  Seconds length_s = 0;

  auto operator<=>(const Rank&) const = default;
};

struct BatchLimits {
  Seconds budget_s = 0;
  std::size_t tests = 0;
};

/// Units that may share a lease, longest first. A batch stays within a group while it can, to share its set-up.
class WorkQueue {
 public:
  enum class Order : std::uint8_t {
    as_added,  ///< There is one slot, so the framework's own order is as fast as any.
    ranked,
    /// A batch cannot be recalled, so unknown tests must not clump: slow ones tend to be neighbours. Each group is
    /// sampled with one test first, and the rest are taken in a scattered order.
    cautious,
    /// Takes the place of `ranked` if hosts keep the framework's order. Batches are handed out in it, by whole files
    /// where they can be.
    native,
  };

  WorkQueue(const Pace& pace, Order order)
      : pace_(&pace), order_(order == Order::ranked && pace.keeps_order ? Order::native : order) {}

  /// Items added in bulk count only after `arrange`.
  void add(const WorkItem& item);
  void arrange();

  /// Adds an item at the front of its group.
  void put_back(const WorkItem& item);

  /// Ranks a group again after its pace has changed.
  void reconsider(GroupId group);

  /// At least one item.
  std::vector<WorkItem> take(BatchLimits limits);
  std::vector<WorkItem> take_all();

  bool empty() const { return ranking_.empty(); }
  bool all_known() const { return unknown_ == 0; }
  Rank rank() const { return ranking_.begin()->rank; }
  GroupId first_group() const { return ranking_.begin()->group; }
  Seconds total_s() const;
  Seconds cost(const WorkItem& item) const;

  struct Forecast {
    std::size_t units = 0;
    Seconds total_s = 0;
    Seconds next_s = 0;
  };

  /// For a queue that is not empty. A test with no history has run for `unfinished_s`, which may correct the guess.
  Forecast forecast(Seconds unfinished_s) const;

 private:
  struct Place {
    Rank rank;
    std::uint32_t turn = 0;
    GroupId group = 0;

    bool operator<(const Place& other) const { return rank != other.rank ? rank > other.rank : turn < other.turn; }
  };

  struct Group {
    std::vector<WorkItem> items;  ///< The next one is at the back.
    Place place;
    bool sampled = false;
  };

  bool is_one_list() const { return order_ == Order::as_added || order_ == Order::native; }
  Group& store(const WorkItem& item);
  void forget(const WorkItem& item);
  std::vector<WorkItem> take_in_order(BatchLimits limits);
  void take_front(std::vector<WorkItem>& batch, BatchLimits limits, bool may_take_nothing);
  void take_long_unit(std::vector<WorkItem>& batch, UnitId unit, Seconds longest_file_s);
  WorkItem pop(Group& group);
  Rank rank_of(const WorkItem& item) const;
  void rank_group(GroupId id);

  const Pace* pace_;
  Order order_;
  std::unordered_map<GroupId, Group> groups_;
  std::set<Place> ranking_;
  Seconds known_s_ = 0;
  std::size_t unknown_ = 0;
  std::size_t units_ = 0;
  std::set<std::pair<float, UnitId>> long_units_;  ///< In native order: those that could end after all the others.
  bool has_had_returns_ = false;
};

}  // namespace muster
