#pragma once

// What happens in a load run, and what its controller and agents say to each other.
// The structs here are sent and stored by member position (protocol/codec.h): add members at the end only.

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/text.h"
#include "base/time.h"
#include "model/load/plan.h"

namespace muster::load {

struct PackedHistogram {
  std::string buckets;
  Seconds sum_s = 0;
  Seconds max_s = 0;
};

enum class SeriesKind : std::uint8_t { request, page, transaction, test, stage, unrecorded };

struct SeriesKey {
  SeriesKind kind = SeriesKind::request;
  std::string scenario;
  std::string name;

  auto operator<=>(const SeriesKey&) const = default;
};

/// One failed request, cut short and with its secrets masked.
struct ErrorSample {
  std::string cause;
  std::string request;
  std::string response;
  StringMap variables;
};

struct SeriesSample {
  SeriesKey key;
  std::uint64_t count = 0;
  std::uint64_t errors = 0;
  PackedHistogram latency;
  std::optional<PackedHistogram> service;  ///< Only under an arrival rate; otherwise it equals the latency.
  std::map<std::string, std::uint64_t> causes;
  std::uint64_t failed_connections = 0;  ///< Errors that reached no server, and so are no part of `count`.
  std::uint64_t outside_window = 0;      ///< The part of `count` that began before or after its Window.
  std::vector<ErrorSample> error_samples;
};

struct Traffic {
  std::uint64_t answered = 0;  ///< Requests that got a response, of whatever status.
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t arrivals_sent = 0;  ///< Iterations that had a planned start, and started.
  std::uint64_t arrivals_missed = 0;
  std::uint64_t arrivals_due = 0;  ///< Iterations whose planned start came, whether or not they started.
};

/// About one second on one agent. Times count from the start of the run.
struct Sample {
  std::string agent;
  std::uint32_t index = 0;
  Seconds from_s = 0;
  Seconds to_s = 0;
  bool warming = false;
  bool last = false;  ///< The agent did all that was asked of it.
  std::uint32_t users = 0;
  std::vector<SeriesSample> series;
  Traffic traffic;
  Seconds busy_s = 0;     ///< Of its busiest event loop.
  Seconds stalled_s = 0;  ///< Time in which that loop was far behind its sockets and timers.
  std::map<std::string, double> counters;
  std::map<std::string, double> ended_at_s;  ///< Scenarios that have ended by a count of iterations, or by an order.
  std::uint32_t trials_done = 0;
  PackedHistogram connect;
  PackedHistogram tls;
  PackedHistogram first_byte;
};

struct Participant {
  std::string name;
  std::string role;  ///< Empty for an agent that generates load.
  std::uint32_t weight = 0;
  std::uint32_t users = 0;
};

/// The time in which a scenario, or one of its stages, is planned to run and is measured.
struct Window {
  std::string scenario;
  std::string stage;
  Seconds from_s = 0;
  Seconds to_s = 0;  ///< 0 when it ends by a count of iterations.
};

struct Started {
  std::string name;
  std::vector<Participant> participants;
  Seconds warm_up_s = 0;
  Seconds end_s = 0;  ///< 0 when it ends by a count of iterations.
  std::vector<Window> windows;
  std::vector<Threshold> thresholds;  ///< Those that judge the whole run, so that it can be followed against them.
};

enum class LoadVerdict : std::uint8_t { invalid, failed, passed };

struct ThresholdResult {
  std::string text;
  std::string metric;
  std::optional<double> value;  ///< Nothing without data.
  bool passed = false;
};

/// One rate that a search tried.
struct Trial {
  double rate = 0;
  std::string fault;  ///< Empty if the thresholds held.
  std::optional<Seconds> p95_s;
  std::optional<double> error_percent;
};

struct Judged {
  LoadVerdict verdict = LoadVerdict::invalid;
  std::vector<ThresholdResult> thresholds;
  Strings answers;  ///< What its goals and its search found.
  std::vector<Trial> trials;
};

/// One agent's part in a run.
struct Assignment {
  std::vector<Participant> participants;
  std::uint32_t position = 0;  ///< Its own, in `participants`.
  std::uint32_t cores = 1;
  std::string ip_range;
  std::string ip_adapter;
  std::string source_ports;
};

/// Sent every second. Each renews the lease, without which an agent's load stops.
struct Steering {
  bool go = false;
  bool stop = false;
  std::vector<std::uint32_t> users;  ///< For each scenario that has a goal, in the whole run.
  bool wind_down = false;            ///< Start no more iterations, and let the running ones finish.
  std::uint32_t trial = 0;           ///< Of a search, from 1.
  double trial_rate = 0;

  bool operator==(const Steering&) const = default;
};

/// From a worker, by way of its agent.
struct News {
  bool ready = false;
  std::optional<Sample> sample;
  std::string note;
  std::string failure;  ///< Why the agent cannot go on.
  bool ended = false;
  std::string shortfall;  ///< Why it delivers less load than was planned.
};

}  // namespace muster::load
