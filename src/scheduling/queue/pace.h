#pragma once

#include <cstdint>
#include <vector>

#include "base/time.h"

namespace muster {

/// Numbers a source's classes, suites or modules from 0.
using GroupId = std::uint32_t;

/// What a run has learned of how long one source's tests and hosts take.
class Pace {
 public:
  /// No test is quicker, so that even instant tests add up to something worth sharing.
  static constexpr Seconds shortest_test_s = 20e-6;

  void add_test(GroupId group, Seconds duration_s, Seconds setup_s);

  /// `idle_s` is the part of a lease that went on neither tests nor their set-up.
  void add_lease(Seconds idle_s, std::size_t units);

  /// For a test with no history: its group's mean, or else the source's.
  Seconds guess(GroupId group) const;
  Seconds guess() const;

  std::uint32_t samples() const { return all_.samples; }
  std::uint32_t samples(GroupId group) const { return group < groups_.size() ? groups_[group].samples : 0; }
  Seconds setup_s(GroupId group) const { return group < groups_.size() ? groups_[group].setup_s : 0; }

  /// What each lease costs when it needs a new host.
  Seconds start_up_s() const { return start_up_s_; }

  /// The most that a lease has spent outside its tests, which bounds what starting a lasting host again costs.
  Seconds restart_s() const { return restart_s_; }

  /// What each unit costs beyond its tests, when hosts take them one at a time.
  Seconds per_unit_s() const { return per_unit_s_; }

  /// Whether hosts take units one at a time, so that unstarted ones can be recalled.
  bool recallable = false;

  /// Whether a host that is handed a test from before its last one must start again.
  bool keeps_order = false;

  /// For such a source: how long the run had to go at its latest lease, if it was shared evenly.
  Seconds horizon_s = 0;

 private:
  struct Sum {
    Seconds total_s = 0;
    Seconds setup_s = 0;
    std::uint32_t samples = 0;
  };

  Sum all_;
  std::vector<Sum> groups_;
  Seconds start_up_s_ = 0;
  Seconds per_unit_s_ = 0;
  Seconds restart_s_ = 0;
};

/// How much work to put in one lease, when the run has `horizon_s` to go if it is shared evenly.
/// `all_known` says that every waiting test has history.
Seconds batch_budget(const Pace& pace, GroupId first_group, Seconds horizon_s, bool all_known);

}  // namespace muster
