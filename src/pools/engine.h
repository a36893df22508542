#pragma once

#include <map>
#include <memory>
#include <string>

#include "pools/settings.h"

namespace muster::pools {

enum class JobState : std::uint8_t { live, ended };

/// By name.
using Jobs = std::map<std::string, JobState>;

/// A cluster engine, which runs each agent as a job. Calls block, and throw with the engine's own words.
class Engine {
 public:
  Engine() = default;
  Engine(const Engine&) = delete;
  Engine& operator=(const Engine&) = delete;
  virtual ~Engine() = default;

  /// The job runs `command` once, with `token` in MUSTER_TOKEN.
  virtual void start(const std::string& job, const Strings& command, const std::string& token) = 0;

  /// Ends a job and removes what is left of it. One that has already gone is no error.
  virtual void stop(const std::string& job) = 0;

  /// At least the jobs whose names start with the engine's prefix.
  virtual Jobs list() = 0;

  /// Why a job has ended or is not yet running; empty if the engine sees nothing wrong.
  virtual std::string explain(const std::string& job) = 0;
};

/// `prefix` is what the names of the pool's jobs start with.
std::unique_ptr<Engine> nomad_engine(const Settings& settings, const std::string& prefix);
std::unique_ptr<Engine> kubernetes_engine(const Settings& settings, const std::string& prefix);
std::unique_ptr<Engine> slurm_engine(const Settings& settings);

inline constexpr Seconds longest_engine_call_s = 20;

}  // namespace muster::pools
