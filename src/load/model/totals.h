#pragma once

// Sums of samples. Percentiles always come from merged histograms, never from other percentiles.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <set>
#include "load/model/histogram.h"
#include "model/load/plan.h"

namespace muster::load {

struct Series {
  std::uint64_t count = 0;
  std::uint64_t errors = 0;
  std::uint64_t failed_connections = 0;  ///< Errors that are no part of `count`.
  std::uint64_t outside_window = 0;      ///< The part of `count` that the rate leaves out.
  Histogram latency;                     ///< Of successes and timeouts, so that quick failures cannot flatter it.
  Histogram service;                     ///< Empty when it is the same as the latency.
  std::map<std::string, std::uint64_t> causes;
  std::vector<ErrorSample> error_samples;
  std::map<std::string, std::uint32_t> samples_taken;     ///< For each cause, in the whole run.
  std::set<std::pair<std::string, std::string>> windows;  ///< The scenarios and stages that it is the sum of.

  std::uint64_t attempts() const { return count + failed_connections; }

  const Histogram& service_time() const { return service.count() > 0 ? service : latency; }

  /// Only so many different causes are kept apart.
  void blame(const std::string& cause, std::uint64_t times = 1);

  /// Whether there is room for another sample of that error. It then counts as taken.
  bool reserve_sample(const std::string& cause);
};

/// Series and traffic, as an event loop records them or as samples add up.
struct Tallies {
  std::map<SeriesKey, Series> series;
  Traffic traffic;
  Histogram connect;
  Histogram tls;
  Histogram first_byte;

  void add(const Sample& sample);

  /// Moves the counts into `sample`. References to the series stay good.
  void drain_into(Sample& sample);

  /// The requests of one scenario, or of all.
  Series requests(const std::string& scenario = {}) const;

  /// All requests, with those that the statistics leave out.
  Series requests_and_unrecorded() const;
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
  std::uint32_t most_users = 0;
  bool finished = false;
  std::map<std::string, CounterSummary> counters;
};

/// A run, or a stretch of one, without its warm-up.
class Totals {
 public:
  /// Rates are taken over the planned windows of `started`, or without any over the time of the samples.
  explicit Totals(const Started& started = {});

  /// For a stretch whose load lasted exactly so long.
  void set_duration(Seconds duration_s) { duration_s_ = duration_s; }

  void add(const Sample& sample);

  const Tallies& tallies() const { return tallies_; }
  const std::map<std::string, AgentTotals>& agents() const { return agents_; }
  Seconds measured_s() const { return from_s_ < to_s_ ? to_s_ - from_s_ : 0; }
  std::optional<double> per_second(const Series& series) const;

  /// Times are in seconds and shares in percent. A counter is its mean on the machine where that is worst: highest
  /// if `high_is_bad`. Nothing without data.
  std::optional<double> value_of(const Measure& measure, bool high_is_bad = true) const;
  std::optional<double> value_of(const Series& series, const std::string& metric) const;

  /// All requests for an empty subject. Nothing without data.
  std::optional<Series> series_called(const std::string& subject) const;

 private:
  Seconds planned_time(const Series& series) const;
  std::optional<double> counter(const Measure& measure, bool high_is_bad) const;

  Seconds end_s_;
  std::vector<Window> windows_;
  std::map<std::string, Seconds> ended_at_s_;
  std::optional<Seconds> duration_s_;
  Seconds from_s_ = never;
  Seconds to_s_ = 0;
  Tallies tallies_;
  std::map<std::string, AgentTotals> agents_;
};

}  // namespace muster::load
