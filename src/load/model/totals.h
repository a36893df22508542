#pragma once

// Sums of samples. Percentiles always come from merged histograms, never from other percentiles.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/model/histogram.h"
#include "model/load/plan.h"

namespace muster::load {

struct Series {
  std::uint64_t count = 0;
  std::uint64_t errors = 0;
  std::uint64_t on_time = 0;  ///< The part of `count` from before the cool-down, which gives the throughput.
  Histogram latency;
  Histogram service;  ///< Empty when it is the same as the latency.
  std::map<std::string, std::uint64_t> causes;

  const Histogram& service_time() const { return service.count() > 0 ? service : latency; }

  /// Only so many different causes are kept apart.
  void blame(const std::string& cause, std::uint64_t times = 1);
};

/// Series and traffic, as an event loop records them or as samples add up.
struct Tallies {
  std::map<SeriesKey, Series> series;
  Traffic traffic;

  void add(const Sample& sample, bool on_time = true);

  /// Moves the counts into `sample`. References to the series stay good.
  void drain_into(Sample& sample);

  /// The requests of one scenario, or of all.
  Series requests(const std::string& scenario = {}) const;
};

struct CounterSummary {
  double sum = 0;
  double least = 0;
  double most = 0;
  std::uint64_t readings = 0;

  void add(const CounterSummary& other);
  double mean() const { return sum / static_cast<double>(readings); }
};

struct AgentTotals {
  Participant participant;
  std::uint64_t requests = 0;
  std::uint64_t errors = 0;
  Traffic traffic;
  Seconds measured_s = 0;
  Seconds busy_s = 0;
  Seconds stalled_s = 0;
  Seconds heard_until_s = 0;
  bool finished = false;
  std::map<std::string, CounterSummary> counters;
};

/// A run, or a stretch of one, without its warm-up.
class Totals {
 public:
  explicit Totals(const Started& started = {});

  void add(const Sample& sample);

  const Tallies& tallies() const { return tallies_; }
  const std::map<std::string, AgentTotals>& agents() const { return agents_; }
  Seconds measured_s() const { return from_s_ < to_s_ ? to_s_ - from_s_ : 0; }
  std::optional<double> per_second(const Series& series) const;

  /// Times are in seconds and shares in percent. A counter is its mean on the machine where that is worst: highest
  /// if `high_is_bad`. Nothing without data.
  std::optional<double> value_of(const Measure& measure, bool high_is_bad = true) const;
  std::optional<double> value_of(const Series& series, const std::string& metric) const;

 private:
  std::optional<Series> series_called(const std::string& subject) const;
  std::optional<double> counter(const Measure& measure, bool high_is_bad) const;

  Seconds end_s_;
  Seconds from_s_ = never;
  Seconds to_s_ = 0;
  Tallies tallies_;
  std::map<std::string, AgentTotals> agents_;
};

}  // namespace muster::load
