#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "load/model/totals.h"

namespace muster::load {

/// The headline numbers of a series, by the names that thresholds use. One with no data is absent.
using Figures = std::map<std::string, double>;

Histogram unpacked(const PackedHistogram& packed);

struct Row {
  std::optional<SeriesKey> key;  ///< Nothing for all requests together.
  Figures figures;
};

/// An earlier run to compare with.
struct Baseline {
  std::string label;
  std::string verdict;
  std::vector<Row> rows;
  Figures measures;  ///< By the words of thresholds, such as "checkout: p95".
};

struct Change {
  std::string name;
  std::string metric;
  std::optional<double> before;
  std::optional<double> now;

  std::optional<double> percent() const;
};

/// A stretch of the run for which an agent's samples are missing.
struct Gap {
  std::string agent;
  Seconds from_s = 0;
  Seconds to_s = 0;
};

struct RequestPoint {
  std::uint64_t count = 0;
  std::uint64_t errors = 0;
  PackedHistogram latency;
};

/// One or more seconds of the run, over all its agents.
struct Point {
  Seconds from_s = never;
  Seconds to_s = 0;
  bool warming = false;
  std::uint64_t requests = 0;
  std::uint64_t errors = 0;
  PackedHistogram latency;
  std::map<std::string, std::uint32_t> users_by_agent;
  std::map<std::string, std::map<std::string, CounterSummary>> counters_by_agent;
  std::uint64_t failed_connections = 0;
  std::uint64_t arrivals_due = 0;
  std::uint64_t arrivals_sent = 0;
  PackedHistogram connect;
  PackedHistogram tls;
  PackedHistogram first_byte;
  std::map<SeriesKey, RequestPoint> by_request;

  void add(const Point& other);
  std::uint32_t users() const;
  double per_second(std::uint64_t count) const {
    return to_s > from_s ? static_cast<double>(count) / (to_s - from_s) : 0;
  }
  Histogram histogram() const { return unpacked(latency); }
};

/// A load run as its events have told it so far.
class View {
 public:
  void start(Started event);
  void add(const Sample& sample);

  std::string_view verdict() const;
  std::vector<ThresholdResult> thresholds() const { return judged.value_or(Judged()).thresholds; }
  std::vector<ThresholdResult> thresholds_so_far() const;

  /// A threshold's figure, with its unit.
  std::string measured(const ThresholdResult& result) const;

  std::vector<Point> timeline() const;

  /// Never joined, and without counters and single requests.
  const std::vector<Point>& seconds() const { return seconds_; }

  /// The latest point that every agent still heard from has finished, if any.
  const Point* latest() const;
  std::vector<Gap> gaps() const;
  std::vector<Row> rows() const;
  std::vector<Change> changes() const;

  Started started;
  Totals totals;
  std::optional<Judged> judged;
  std::optional<Baseline> baseline;

 private:
  std::vector<Point> points_;
  std::vector<Point> seconds_;
  std::uint32_t samples_in_point_ = 1;
};

std::optional<double> figure(const Figures& figures, const std::string& metric);
std::string_view name_of(SeriesKind kind);

}  // namespace muster::load
